package setup

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/web"
)

const (
	maxFormBytes = 16 << 10
	maxNameBytes = 34
)

var organisationName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,38}$`)

// answers are the form's fields, and what is wrong with each.
type answers struct {
	PublicURL, Organisation               string
	PublicURLProblem, OrganisationProblem string
}

// checkPublicURL gives either the address or a sentence for the form.
func (z *Wizard) checkPublicURL(given string) (address *url.URL, problem string) {
	if given != "" && !strings.Contains(given, "://") {
		given = "https://" + given
	}
	clean, err := cleanPublicURL(given)
	if err == nil {
		address, err = url.Parse(clean)
	}
	switch {
	case err != nil:
		return nil, sentence(err)
	case clean == "":
		return nil, "GitHub needs an address to send webhooks to."
	}
	if err := z.options.GitHub.CheckReach(address); err != nil {
		return nil, sentence(err) + " Give the address of a proxy or a tunnel that leads here."
	}
	return address, ""
}

func (z *Wizard) ask(w http.ResponseWriter, r *http.Request, given answers) {
	page := web.Page{Title: "Create the App"}
	if r.Method == http.MethodPost {
		page.Status = http.StatusUnprocessableEntity
	} else if given.PublicURL != "" {
		_, given.PublicURLProblem = z.checkPublicURL(given.PublicURL)
	}
	show(w, r, askPage, page, askView{answers: given, GitHub: z.options.GitHub.URL(), Proof: z.token.proof("form")})
}

// review changes nothing. It shows the form that takes the manifest to GitHub.
func (z *Wizard) review(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if !same(r.PostFormValue("proof"), z.token.proof("form")) {
		failure{Status: http.StatusForbidden, Title: "This form did not come from set-up", Advice: "Nothing was changed.", Restart: true}.show(w, r)
		return
	}
	given := answers{PublicURL: strings.TrimSpace(r.PostFormValue("public-url")), Organisation: strings.TrimSpace(r.PostFormValue("organisation"))}
	var address *url.URL
	address, given.PublicURLProblem = z.checkPublicURL(given.PublicURL)
	if given.Organisation != "" && !organisationName.MatchString(given.Organisation) {
		given.OrganisationProblem = "Give the name as it stands in the organisation’s address: letters, digits and hyphens."
	}
	if given.PublicURLProblem+given.OrganisationProblem != "" {
		z.ask(w, r, given)
		return
	}
	if err := checkWritable(z.options.DataDir); err != nil {
		failure{
			Status: http.StatusInternalServerError, Title: "The data folder cannot be written", Cause: err, Restart: true,
			Advice: "The App’s key could not be kept, so nothing was sent to GitHub. Make the folder writable, or free some disk.",
		}.show(w, r)
		return
	}
	publicURL := address.String()
	view := reviewView{
		Organisation: given.Organisation, WebhookURL: publicURL + WebhookPath, Permissions: Permissions, Events: Events,
		Action:      z.options.GitHub.AppsURL(given.Organisation) + "/new?state=" + z.token.seal(publicURL),
		Manifest:    manifestFor(proposedName(given.Organisation, address), publicURL, browserRoot(r, address)+returnPath),
		Unencrypted: address.Scheme == "http" && !gh.IsLoopback(address),
	}
	if z.options.PublicURL != publicURL {
		view.OtherPublicURL = z.options.PublicURL
	}
	show(w, r, reviewPage, web.Page{Title: "Create the App", FormTarget: view.Action}, view)
}

// proposedName has the owner or the host in it, since no two Apps on a GitHub may share a name.
func proposedName(organisation string, publicURL *url.URL) string {
	name := "MCP Referee " + cmp.Or(organisation, strings.TrimPrefix(publicURL.Hostname(), "referee."))
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}
