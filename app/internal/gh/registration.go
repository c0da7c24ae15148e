package gh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/checks/ghapi"
)

// Access is the level of a permission, and empty for none.
type Access string

// The levels that the App asks for.
const (
	Read  Access = "read"
	Write Access = "write"
)

// Covers reports whether the level allows all that wanted does.
func (a Access) Covers(wanted Access) bool { return a == wanted || a == Write || a == "admin" }

// Grants are permissions and subscriptions, under their names in the API. go-github's type lacks merge_queues.
type Grants struct {
	Permissions map[string]Access `json:"permissions"`
	Events      []string          `json:"events"`
}

// Account is a user or an organisation.
type Account struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

// Registration is the App as GitHub knows it.
type Registration struct {
	Grants
	ID    int64   `json:"id"`
	Slug  string  `json:"slug"`
	Name  string  `json:"name"`
	Owner Account `json:"owner"`
	Page  string  `json:"html_url"`
}

// Created is a new App, with the secrets that GitHub tells only once.
type Created struct {
	Registration
	PrivateKey    string `json:"pem"`
	WebhookSecret string `json:"webhook_secret"`
}

// ErrCodeRefused means that the code of a manifest flow is wrong, used or over an hour old.
var ErrCodeRefused = errors.New("GitHub does not accept the code")

// Convert ends the manifest flow. Its errors never hold the code, which is as good as the App's key.
func (s Site) Convert(ctx context.Context, code string) (created Created, err error) {
	client := s.client(transport{App: &App{Site: s, clock: realClock}, limits: &limits{}})
	_, err = ghapi.Call(ctx, client, http.MethodPost, "app-manifests/"+url.PathEscape(code)+"/conversions", &created)
	switch status := ghapi.Status(err); {
	case status == http.StatusNotFound || status == http.StatusUnprocessableEntity:
		return Created{}, ErrCodeRefused
	case err != nil:
		return Created{}, errors.New(strings.ReplaceAll(err.Error(), url.PathEscape(code), "CODE"))
	case created.ID <= 0 || created.PrivateKey == "":
		return Created{}, errors.New("GitHub's answer has no App id or no private key")
	}
	return created, nil
}

// AppsURL is the page that lists an organisation's Apps or, without one, the visitor's own.
func (s Site) AppsURL(organisation string) string {
	if organisation == "" {
		return s.web.JoinPath("settings", "apps").String()
	}
	return s.web.JoinPath("organizations", organisation, "settings", "apps").String()
}

// SettingsURL is the page on which the App's owner changes it.
func (s Site) SettingsURL(app Registration) string {
	organisation := ""
	if app.Owner.Type == "Organization" {
		organisation = app.Owner.Login
	}
	return s.AppsURL(organisation) + "/" + url.PathEscape(app.Slug)
}

// InstallURL is the page that installs the App. Its path differs among kinds of site, so GitHub's word counts.
func (s Site) InstallURL(app Registration) string {
	if !strings.HasPrefix(app.Page, s.URL()+"/") {
		return s.SettingsURL(app) + "/installations"
	}
	return app.Page + "/installations/new"
}

// Registration asks GitHub about the App, which also proves its id and key.
func (a *App) Registration(ctx context.Context) (app Registration, err error) {
	_, err = ghapi.Call(ctx, a.asApp(0), http.MethodGet, "app", &app)
	return app, err
}

// Installation is the App on one account, with what that account has approved.
type Installation struct {
	Grants
	Account     Account    `json:"account"`
	Page        string     `json:"html_url"`
	SuspendedAt *time.Time `json:"suspended_at"`
}

// Installations lists all of the App's.
func (a *App) Installations(ctx context.Context) ([]Installation, error) {
	client := a.asApp(0)
	return ghapi.AllPages(func(page github.ListOptions) (listed []Installation, response *github.Response, err error) {
		response, err = ghapi.Call(ctx, client, http.MethodGet, fmt.Sprintf("app/installations?per_page=%d&page=%d", page.PerPage, max(1, page.Page)), &listed)
		return listed, response, err
	})
}

// Hook is the settings of the App's webhook.
type Hook struct {
	URL string `json:"url"`
	// Secret is a row of asterisks if there is one.
	Secret string `json:"secret"`
	// InsecureSSL is 1, as a string or a number, if GitHub does not verify the certificate.
	InsecureSSL json.Number `json:"insecure_ssl"`
}

// Hook gives the zero Hook for an App whose webhook is switched off.
func (a *App) Hook(ctx context.Context) (hook Hook, err error) {
	if _, err = ghapi.Call(ctx, a.asApp(0), http.MethodGet, "app/hook/config", &hook); isAbsent(err) {
		return Hook{}, nil
	}
	return hook, err
}
