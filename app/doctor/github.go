package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/setup"
	"github.com/mcp-referee/mcp-referee/checks/ghapi"
)

// maxInstallationsNamed bounds the lines for an App that many accounts have.
const maxInstallationsNamed = 10

// registered is the checker of an App that GitHub knows.
type registered struct {
	checker
	client *gh.App
	app    gh.Registration
	// settings is the page on which it is changed.
	settings  string
	publicURL string
}

func ask[T any](ctx context.Context, question func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return question(ctx)
}

func (c checker) github(ctx context.Context, credentials setup.Credentials) {
	client, err := gh.New(gh.Options{URL: credentials.GitHubURL, AppID: credentials.AppID, PrivateKey: credentials.PrivateKey, CABundle: c.config.CABundle})
	if err != nil {
		c.report(Fail, "app", "%v", err)
		return
	}
	app, err := ask(ctx, client.Registration)
	if err != nil {
		c.report(Fail, "app", "%v; %s", err, cureForLogin(err))
		return
	}
	c.report(OK, "app", "%s (id %d) of %s; %s accepts its key", app.Name, app.ID, app.Owner.Login, client.URL())
	r := registered{c, client, app, client.SettingsURL(app), credentials.PublicURL}
	r.grants()
	r.installations(ctx)
	if r.webhook(ctx) {
		r.deliveries(ctx)
	}
}

func cureForLogin(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch status := ghapi.Status(err); {
	case untrusted:
		return "set REFEREE_CA_BUNDLE to a file with the certificate that signed GitHub's"
	case status == http.StatusUnauthorized && (strings.Contains(err.Error(), "'exp'") || strings.Contains(err.Error(), "'iat'")):
		return "this host's clock differs from GitHub's, so set it right"
	case status == http.StatusUnauthorized || status == http.StatusNotFound:
		return "the id and the private key must be of one App on the GitHub at REFEREE_GITHUB_URL, so " +
			"compare the id with the App's settings page, and generate a new key there if need be"
	}
	return "check REFEREE_GITHUB_URL, and that this host can reach it"
}

// lack is what some grants are missing. It is a failure unless all of that is optional.
type lack struct {
	items    []string
	required bool
}

// lackOf gives the permissions and the events that are needed and not held, but only such as asked has.
func lackOf(held, asked gh.Grants) (l lack) {
	for _, p := range setup.Permissions {
		if asked.Permissions[p.Name].Covers(p.Access) && !held.Permissions[p.Name].Covers(p.Access) {
			l = lack{append(l.items, fmt.Sprintf("%s: %s (to %s)", p.Label, p.Access, p.Purpose)), l.required || !p.Optional}
		}
	}
	for _, event := range setup.Events {
		if slices.Contains(asked.Events, event.Name) && !event.Implied && !slices.Contains(held.Events, event.Name) {
			l = lack{append(l.items, fmt.Sprintf("the event %s (to %s)", event.Label, event.Purpose)), l.required || !event.Optional}
		}
	}
	return l
}

func (l lack) state() State {
	if l.required {
		return Fail
	}
	return Warn
}

func (l lack) String() string { return strings.Join(l.items, ", ") }

func (r registered) grants() {
	needed := setup.Needed()
	if missing := lackOf(r.app.Grants, gh.Grants{Permissions: needed.Permissions}); missing.items != nil {
		r.report(missing.state(), "access", "the App lacks %s; grant that at %s/permissions", missing, r.settings)
	} else {
		r.report(OK, "access", "the App has every permission that it needs")
	}
	var excess []string
	for _, name := range slices.Sorted(maps.Keys(r.app.Permissions)) {
		if access := r.app.Permissions[name]; !needed.Permissions[name].Covers(access) {
			excess = append(excess, name+": "+string(access))
		}
	}
	if excess != nil {
		r.report(Warn, "access", "the App has no use for %s; take that away at %s/permissions", strings.Join(excess, ", "), r.settings)
	}
	if missing := lackOf(r.app.Grants, gh.Grants{Events: needed.Events}); missing.items != nil {
		r.report(missing.state(), "events", "the App lacks %s; subscribe at %s/permissions", missing, r.settings)
	} else {
		r.report(OK, "events", "the App hears every event that it needs")
	}
}

func (r registered) installations(ctx context.Context) {
	all, err := ask(ctx, r.client.Installations)
	switch {
	case err != nil:
		r.report(Fail, "installs", "they could not be listed (%v); try again", err)
		return
	case len(all) == 0:
		r.report(Warn, "installs", "the App is installed nowhere; install it at %s", r.client.InstallURL(r.app))
		return
	}
	var faults []Result
	for _, in := range all {
		// What the App itself lacks is left out, since no owner can approve it.
		switch owner, pending := in.Account.Login, lackOf(in.Grants, r.app.Grants); {
		case in.SuspendedAt != nil:
			faults = append(faults, Result{Warn, "installs", fmt.Sprintf("%s is suspended, and gets no checks; unsuspend it at %s", owner, in.Page)})
		case pending.items != nil:
			faults = append(faults, Result{pending.state(), "installs", fmt.Sprintf("%s has not approved %s; an owner can at %s", owner, pending, in.Page)})
		}
	}
	// Failures come first, so that none is left out for a warning.
	slices.SortStableFunc(faults, func(a, b Result) int { return strings.Compare(string(a.State), string(b.State)) })
	for _, fault := range faults[:min(len(faults), maxInstallationsNamed)] {
		r.onResult(fault)
	}
	if more := len(faults) - maxInstallationsNamed; more > 0 {
		r.report(Warn, "installs", "and %d more like these", more)
	}
	if len(faults) < len(all) {
		r.report(OK, "installs", "%d of %d in order", len(all)-len(faults), len(all))
	}
}
