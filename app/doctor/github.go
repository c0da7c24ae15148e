package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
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

// lack is what some grants are missing.
type lack struct {
	state State
	items []string
}

func (l *lack) add(item string, optional bool) {
	l.items = append(l.items, item)
	if l.state != Fail && optional {
		l.state = Warn
	} else {
		l.state = Fail
	}
}

func (l *lack) String() string { return strings.Join(l.items, ", ") }

// addPermissions adds those that are needed and not held, but only such as asked has.
func (l *lack) addPermissions(held gh.Grants, asked func(setup.Permission) bool) {
	for _, p := range setup.Permissions {
		if asked(p) && !held.Permissions[p.Name].Covers(p.Access) {
			l.add(fmt.Sprintf("%s: %s (to %s)", p.Label, p.Access, p.Purpose), p.Optional)
		}
	}
}

func (l *lack) addEvents(held gh.Grants, asked func(setup.Event) bool) {
	for _, event := range setup.Events {
		if asked(event) && !event.Implied && !slices.Contains(held.Events, event.Name) {
			l.add(fmt.Sprintf("the event %s (to %s)", event.Label, event.Purpose), event.Optional)
		}
	}
}

func (r registered) grants() {
	var permissions, events lack
	permissions.addPermissions(r.app.Grants, func(setup.Permission) bool { return true })
	events.addEvents(r.app.Grants, func(setup.Event) bool { return true })
	if len(permissions.items) > 0 {
		r.report(permissions.state, "access", "the App lacks %s; grant that at %s/permissions", &permissions, r.settings)
	} else {
		r.report(OK, "access", "the App has every permission that it needs")
	}
	if excess := excessOf(r.app.Grants); len(excess) > 0 {
		r.report(Warn, "access", "the App has no use for %s; take that away at %s/permissions", strings.Join(excess, ", "), r.settings)
	}
	if len(events.items) > 0 {
		r.report(events.state, "events", "the App lacks %s; subscribe at %s/permissions", &events, r.settings)
	} else {
		r.report(OK, "events", "the App hears every event that it needs")
	}
}

func excessOf(held gh.Grants) (excess []string) {
	for name, access := range held.Permissions {
		if !slices.ContainsFunc(setup.Permissions, func(p setup.Permission) bool { return p.Name == name && p.Access.Covers(access) }) {
			excess = append(excess, name+": "+string(access))
		}
	}
	slices.Sort(excess)
	return excess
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
	for _, installation := range all {
		if state, fault := r.faultOf(installation); state != OK {
			faults = append(faults, Result{state, "installs", fault})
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

// faultOf leaves out what the App itself lacks, which no owner can approve.
func (r registered) faultOf(in gh.Installation) (State, string) {
	if in.SuspendedAt != nil {
		return Warn, fmt.Sprintf("%s is suspended, and gets no checks; unsuspend it at %s", in.Account.Login, in.Page)
	}
	var pending lack
	pending.addPermissions(in.Grants, func(p setup.Permission) bool { return r.app.Permissions[p.Name].Covers(p.Access) })
	pending.addEvents(in.Grants, func(event setup.Event) bool { return slices.Contains(r.app.Events, event.Name) })
	if len(pending.items) == 0 {
		return OK, ""
	}
	return pending.state, fmt.Sprintf("%s has not approved %s; an owner can at %s", in.Account.Login, &pending, in.Page)
}
