package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"regexp"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/web"
)

// creation is an App that GitHub has made.
type creation struct {
	code        string
	app         gh.Registration
	credentials Credentials
	// ownSecret means that GitHub made no webhook secret, and does not know ours yet.
	ownSecret bool
}

var codeShape = regexp.MustCompile(`^[\w-]{8,200}$`)

// returned takes the code that GitHub sends the browser back with.
func (z *Wizard) returned(w http.ResponseWriter, r *http.Request) {
	code := r.URL.Query().Get("code")
	publicURL, genuine := z.token.unseal(r.URL.Query().Get("state"))
	switch {
	case !genuine || !codeShape.MatchString(code):
		failure{Status: http.StatusBadRequest, Title: "This answer does not belong to this set-up", Advice: "Nothing was changed.", Restart: true}.show(w, r)
	case z.created == nil:
		if z.convert(w, r, code, publicURL) {
			z.finish(w, r)
		}
	case same(code, z.created.code):
		z.finish(w, r)
	default:
		failure{
			Status: http.StatusConflict, Title: "The App was already created", Restart: true,
			Advice: "This host uses “" + z.created.app.Name + "”. If GitHub now lists a second App, delete that one.",
		}.show(w, r)
	}
}

// convert shows the failure if it fails.
func (z *Wizard) convert(w http.ResponseWriter, r *http.Request, code, publicURL string) bool {
	// GitHub answers once, so the answer is taken even if the browser has left.
	made, err := z.options.GitHub.Convert(context.WithoutCancel(r.Context()), code)
	if err != nil {
		z.options.Logger.Warn("set-up could not get the App's credentials", "error", err)
		problem := failure{
			Status: http.StatusBadGateway, Title: "GitHub did not hand over the credentials", Cause: err, Retry: true,
			Advice: "Check that this host can reach GitHub’s API. You can try again for an hour after creating the App.",
		}
		if errors.Is(err, gh.ErrCodeRefused) {
			problem = failure{
				Status: http.StatusGone, Title: "GitHub refused the code", Restart: true,
				Advice: "A code works once, within an hour. If the App is listed under Developer settings on GitHub, delete it there, and start again.",
			}
		}
		problem.show(w, r)
		return false
	}
	z.created = &creation{code: code, app: made.Registration, ownSecret: made.WebhookSecret == "", credentials: Credentials{
		AppID: made.ID, PrivateKey: []byte(made.PrivateKey), WebhookSecret: cmp.Or(made.WebhookSecret, rand.Text()),
		GitHubURL: z.options.GitHub.URL(), PublicURL: publicURL,
	}}
	return true
}

// finish stores the credentials unless that is done, and leads on to installing.
func (z *Wizard) finish(w http.ResponseWriter, r *http.Request) {
	if problem := z.store(); problem != nil {
		z.options.Logger.Error("set-up could not be finished", "error", problem.Cause)
		problem.show(w, r)
		return
	}
	if r.URL.Path != installPath {
		redirect(w, r, installPath)
		return
	}
	app, site := z.created.app, z.options.GitHub
	show(w, r, installPage, web.Page{Title: "Install the App"}, installView{
		App: app, InstallURL: site.InstallURL(app), SettingsURL: site.SettingsURL(app),
		Folder: Folder(z.options.DataDir), Shared: z.options.Shared, OwnSecret: z.created.ownSecret,
	})
}

func (z *Wizard) store() *failure {
	created := z.created
	if z.spent.Load() {
		return nil
	}
	if err := created.credentials.save(z.options.DataDir); err != nil {
		return &failure{
			Status: http.StatusInternalServerError, Title: "The credentials could not be stored", Cause: err, Retry: true,
			Advice: "They are safe in memory, so leave the process running. Make the data folder writable, or free some disk, and try again.",
		}
	}
	z.spent.Store(true)
	RevokeLink(z.options.DataDir)
	if err := z.options.Begin(created.credentials); err != nil {
		return &failure{
			Status: http.StatusInternalServerError, Title: "The App could not start working", Cause: err,
			Advice: "Its credentials are stored. Mend this, start it again, and install it from " + z.options.GitHub.InstallURL(created.app),
		}
	}
	z.options.Logger.Info("the App is created", "app", created.app.ID, "install", z.options.GitHub.InstallURL(created.app))
	return nil
}
