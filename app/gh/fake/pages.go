package fake

import (
	"context"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
)

// The pages that a browser passes on its way through the manifest flow. Each
// form posts to its own address, so a test without a browser can send the
// second request alone: the manifest with a "name", or an "account" to install on.
var pages = template.Must(template.New("").Parse(`
{{define "top"}}<!doctype html><html lang="en"><meta charset="utf-8"><title>{{.}}</title><h1>{{.}}</h1>{{end}}
{{define "confirm"}}{{template "top" "Create GitHub App"}}
<form method="post">
<input type="hidden" name="manifest" value="{{.Manifest}}">
<input type="hidden" name="state" value="{{.State}}">
<label>GitHub App name <input id="name" name="name" value="{{.Name}}" required></label>
<button id="create">Create GitHub App</button>
</form>{{end}}
{{define "install"}}{{template "top" "Install GitHub App"}}
<form method="post">
<button id="install-{{.}}" name="account" value="{{.}}">Install on all repositories of {{.}}</button>
</form>{{end}}
{{define "notice"}}{{template "top" .}}{{end}}`))

func (g *GitHub) addPages(mux *http.ServeMux) {
	route := func(pattern string, page func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			if err := page(w, req); err != nil {
				failure := asAPIError(err)
				g.record(req, token{}, failure.status, err)
				w.WriteHeader(failure.status)
				_ = pages.ExecuteTemplate(w, "notice", failure.message)
			}
		})
	}
	if g.options.PagesURL != "" {
		sendOn := func(w http.ResponseWriter, req *http.Request) error {
			return redirect(w, req, g.options.PagesURL+req.URL.EscapedPath(), nil)
		}
		route("GET /{owner}/{repo}/pull/{number}", sendOn)
		route("GET /{owner}/{repo}/blob/{file...}", sendOn)
	}
	route("POST /settings/apps/new", g.newAppPage)
	route("POST /organizations/{org}/settings/apps/new", g.newAppPage)
	route("GET /apps/{slug}/installations/new", g.installPage)
	route("POST /apps/{slug}/installations/new", g.installPage)
}

func (g *GitHub) newAppPage(w http.ResponseWriter, req *http.Request) error {
	invalid := func(err error) error {
		return refuse(http.StatusUnprocessableEntity, "Invalid GitHub App configuration: "+err.Error())
	}
	text, state := req.PostFormValue("manifest"), req.FormValue("state")
	app, redirectURL, err := g.readManifest(text)
	if err != nil {
		return invalid(err)
	}
	if !req.PostForm.Has("name") {
		return pages.ExecuteTemplate(w, "confirm", struct{ Manifest, State, Name string }{text, state, app.name})
	}
	code, err := g.register(app, req.PostFormValue("name"), req.PathValue("org"))
	if err != nil {
		return invalid(err)
	}
	// The ping arrives before the App can know its secret.
	g.deliverLater(newEvent("ping", object{"zen": "Keep it logically awesome.", "hook_id": g.newID()}, 0, 0))
	return redirect(w, req, redirectURL, map[string]string{"code": code, "state": state})
}

func (g *GitHub) installPage(w http.ResponseWriter, req *http.Request) error {
	app := g.registration.Load()
	if req.PathValue("slug") != app.slug {
		return errNotFound
	}
	if req.Method != http.MethodPost {
		return pages.ExecuteTemplate(w, "install", app.owner)
	}
	if account := req.PostFormValue("account"); account != app.owner {
		return refuse(http.StatusUnprocessableEntity, fmt.Sprintf("This App is private. It can be installed on %q, and not on %q", app.owner, account))
	}
	in, err := g.Install(context.WithoutCancel(req.Context()), NewInstallation{Account: app.owner})
	if err != nil {
		return refuse(http.StatusUnprocessableEntity, err.Error())
	}
	if app.setupURL == "" {
		return pages.ExecuteTemplate(w, "notice", "Installed")
	}
	return redirect(w, req, app.setupURL, map[string]string{
		"installation_id": strconv.FormatInt(in.ID, 10), "setup_action": "install", "state": req.FormValue("state"),
	})
}

// redirect adds the parameters that are not empty to the target's own.
func redirect(w http.ResponseWriter, req *http.Request, target string, parameters map[string]string) error {
	u, err := url.Parse(target)
	if err != nil {
		return err
	}
	query := u.Query()
	for name, value := range parameters {
		if value != "" {
			query.Set(name, value)
		}
	}
	u.RawQuery = query.Encode()
	http.Redirect(w, req, u.String(), http.StatusFound)
	return nil
}
