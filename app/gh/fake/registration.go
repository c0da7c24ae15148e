package fake

import "slices"

// registration is the App's settings. It is replaced, never changed.
type registration struct {
	slug, name, owner string
	permissions       Permissions
	events            []string

	// These come only from a manifest.
	hookURL, setupURL string
}

var defaultRegistration = registration{
	slug: "mcp-referee", name: "MCP Referee", owner: "mcp-referee", permissions: granted,
	events: []string{"check_run", "check_suite", "label", "merge_group", "pull_request", "push", "repository"},
}

// eventPermissions are the events that can be subscribed to, with what each needs.
var eventPermissions = map[string]permission{
	"check_run": readChecks, "check_suite": readChecks, "merge_group": {"merge_queues", Read},
	"pull_request": readPulls, "pull_request_review": readPulls, "pull_request_review_comment": readPulls,
	"label": readMetadata, "push": readContents, "repository": readMetadata,
}

// ConfigureApp changes the permissions that the App asks for and the events
// that it subscribes to. Each installation keeps its permissions until
// [Installation.AcceptPermissions].
func (g *GitHub) ConfigureApp(permissions Permissions, events ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	app := *g.registration.Load()
	app.permissions, app.events = permissions, append([]string{}, events...)
	g.registration.Store(&app)
}

func (g *GitHub) botLogin() string { return g.registration.Load().slug + "[bot]" }

// isSubscribed says whether the App gets an event.
func (g *GitHub) isSubscribed(e Outgoing) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	needs, bySubscription := eventPermissions[e.Event]
	if !bySubscription {
		return true
	}
	in := g.findInstallation(e.installationID)
	if in == nil || !in.permissions.allow(needs) {
		return false
	}
	automatic := needs == readChecks && in.permissions.allow(writeChecks)
	return automatic || slices.Contains(g.registration.Load().events, e.Event)
}
