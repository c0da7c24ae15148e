// Package setup creates the App through GitHub's manifest flow, and keeps its credentials.
package setup

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/web"
)

const (
	// Path is where a router must serve a Wizard, with all that is under it.
	Path        = "/setup"
	returnPath  = Path + "/created"
	installPath = Path + "/install"
)

// Options configure a Wizard.
type Options struct {
	DataDir string
	GitHub  gh.Site
	// PublicURL, if set, is what the form proposes.
	PublicURL string
	// Shared means that other processes will need the credentials too.
	Shared bool
	// Begin puts the stored credentials to work. It is called once.
	Begin  func(Credentials) error
	Logger *slog.Logger
}

// Wizard is the set-up pages. A nil one is closed.
type Wizard struct {
	options Options
	token   token

	// spent means that the credentials are stored, and closed that the operator has seen the last page too.
	spent, closed atomic.Bool

	// mu is held for each request of the operator's, so that a double submit waits for the first.
	mu sync.Mutex
	// created is set from the moment that GitHub has told the secrets, which it does only once.
	created *creation
}

// Open makes the pages for a data folder that has no credentials.
func Open(options Options) (*Wizard, error) {
	token, err := loadOrMakeToken(options.DataDir)
	if err != nil {
		return nil, fmt.Errorf("set-up needs a data folder that is writable: %w", err)
	}
	return &Wizard{options: options, token: token}, nil
}

// Link is the one-time link, for an App whose root is at that URL.
func (z *Wizard) Link(root string) string { return root + Path + "?token=" + string(z.token) }

// cookie has no path, so that it takes that of a proxy's prefix. Its name tells apart Apps on two ports of one host.
func (z *Wizard) cookie() *http.Cookie {
	return &http.Cookie{Name: "referee-setup-" + z.token.proof("name")[:8], Value: z.token.proof("cookie"), HttpOnly: true, SameSite: http.SameSiteLaxMode}
}

func (z *Wizard) isOperator(r *http.Request) bool {
	wanted := z.cookie()
	given, err := r.Cookie(wanted.Name)
	return err == nil && same(given.Value, wanted.Value)
}

// ServeHTTP answers Path, all under it, and InstalledPath.
func (z *Wizard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	done := z == nil || z.spent.Load()
	operator := z != nil && !z.closed.Load() && z.isOperator(r)
	switch {
	case r.URL.Path == InstalledPath:
		// GitHub sends the browser to the public URL, where it may have no cookie.
		if z != nil && done && (operator || r.URL.Query().Has("installation_id")) {
			z.closed.Store(true)
		}
		show(w, r, requirePage, web.Page{Title: "Require the check"}, requireView{Wizard: done && operator})
	case done && !operator:
		web.Error(w, r, http.StatusGone, "Set-up is closed", "This App has its credentials, which “mcp-referee doctor” can check.")
	case !done && r.URL.Path == Path && same(r.URL.Query().Get("token"), string(z.token)):
		// From here on the token is out of the address bar.
		cookie := z.cookie()
		cookie.Secure = proxiedRoot(r) != ""
		http.SetCookie(w, cookie)
		redirect(w, r, Path)
	case !operator:
		refuseVisitor(w, r)
	default:
		z.serveOperator(w, r)
	}
}

func refuseVisitor(w http.ResponseWriter, r *http.Request) {
	advice := "Open the link that “mcp-referee serve” printed when it started, in a browser that takes cookies."
	if r.URL.Path == returnPath {
		advice = "Open the link that “mcp-referee serve” printed in another tab, with the same host as this page. Then reload this page."
	}
	web.Error(w, r, http.StatusForbidden, "Set-up needs its one-time link", advice)
}

func (z *Wizard) serveOperator(w http.ResponseWriter, r *http.Request) {
	z.mu.Lock()
	defer z.mu.Unlock()
	switch {
	case r.URL.Path == returnPath:
		z.returned(w, r)
	case z.created != nil:
		z.finish(w, r)
	case r.URL.Path != Path:
		redirect(w, r, Path)
	case r.Method == http.MethodPost:
		z.review(w, r)
	default:
		z.ask(w, r, answers{PublicURL: cmp.Or(z.options.PublicURL, proxiedRoot(r))})
	}
}

// redirect keeps the location relative, which http.Redirect does not.
func redirect(w http.ResponseWriter, r *http.Request, path string) {
	web.Protect(w.Header())
	w.Header().Set("Location", web.Root(r)+strings.TrimPrefix(path, "/"))
	w.WriteHeader(http.StatusSeeOther)
}
