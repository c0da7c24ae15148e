package setup

import (
	"encoding/json"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
)

// Permission is one that the App needs.
type Permission struct {
	// Name is the API's, and Label that on GitHub's settings page.
	Name, Label string
	Access      gh.Access
	Purpose     string
	// Optional means that pull requests get their check without it.
	Optional bool
}

// Permissions are all that the App asks for.
var Permissions = []Permission{
	{"checks", "Checks", gh.Write, "report the verdict", false},
	{"pull_requests", "Pull requests", gh.Write, "post the summary and suggest fixes", false},
	{"security_events", "Code scanning alerts", gh.Write, "upload security findings", true},
	{"contents", "Contents", gh.Read, "fetch the commits to audit", false},
	{"merge_queues", "Merge queues", gh.Read, "check merge groups", true},
	{"metadata", "Metadata", gh.Read, "see who may accept a finding", false},
}

// Event is one that the App subscribes to.
type Event struct {
	Name, Label, Purpose string
	Optional             bool
	// Implied means that GitHub sends it to every App that may write checks, subscribed or not.
	Implied bool
}

// Events are all that the App subscribes to. Those about installations come unasked.
var Events = []Event{
	{Name: "pull_request", Label: "Pull request", Purpose: "audit pull requests"},
	{Name: "push", Label: "Push", Purpose: "keep baselines and follow changes of policy", Optional: true},
	{Name: "merge_group", Label: "Merge group", Purpose: "answer a merge queue", Optional: true},
	{Name: "repository", Label: "Repository", Purpose: "hide the badge of a repository that turns private at once", Optional: true},
	{Name: "label", Label: "Label", Purpose: "notice that a label which declares breaking changes is renamed or deleted", Optional: true},
	{Name: "check_run", Label: "Check run", Implied: true},
	{Name: "check_suite", Label: "Check suite", Implied: true},
}

// Needed gives Permissions and Events as the API has them.
func Needed() gh.Grants {
	needed := gh.Grants{Permissions: map[string]gh.Access{}}
	for _, permission := range Permissions {
		needed.Permissions[permission.Name] = permission.Access
	}
	for _, event := range Events {
		needed.Events = append(needed.Events, event.Name)
	}
	return needed
}

const (
	// WebhookPath is where GitHub delivers, under the public URL.
	WebhookPath = "/webhook"
	// InstalledPath is where GitHub sends whoever installs the App, long after set-up too.
	InstalledPath = "/installed"

	homepage = "https://github.com/mcp-referee/mcp-referee"
)

type manifest struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	URL         string `json:"url"`
	Hook        struct {
		URL    string `json:"url"`
		Active bool   `json:"active"`
	} `json:"hook_attributes"`
	RedirectURL string               `json:"redirect_url"`
	SetupURL    string               `json:"setup_url"`
	Public      bool                 `json:"public"`
	Permissions map[string]gh.Access `json:"default_permissions"`
	Events      []string             `json:"default_events"`
}

// manifestFor describes a private App, since whoever installs it can run code in its sandbox.
func manifestFor(name, publicURL, redirectURL string) string {
	needed := Needed()
	m := manifest{
		Name: name, Description: "Reviews pull requests to Model Context Protocol servers.", URL: homepage,
		RedirectURL: redirectURL, SetupURL: publicURL + InstalledPath, Permissions: needed.Permissions, Events: needed.Events,
	}
	m.Hook.URL, m.Hook.Active = publicURL+WebhookPath, true
	text, _ := json.MarshalIndent(m, "", "  ") // Strings always encode.
	return string(text)
}
