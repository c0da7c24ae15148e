package app

import (
	"cmp"
	"strings"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
)

// payload has only the fields that are used, so that a change to any other cannot lose an event.
type payload struct {
	Action       string `json:"action"`
	Installation struct {
		ID int64 `json:"id"`
	} `json:"installation"`
	Repository repoPayload `json:"repository"`
	Sender     userPayload `json:"sender"`

	PullRequest struct {
		Number int            `json:"number"`
		State  string         `json:"state"`
		Title  string         `json:"title"`
		Labels []labelPayload `json:"labels"`
		Head   struct {
			SHA string `json:"sha"`
		} `json:"head"`
		Base struct {
			Ref string `json:"ref"`
		} `json:"base"`
	} `json:"pull_request"`
	Changes struct {
		Base *struct{} `json:"base"`
		// Title is a pull request's, and Name a label's.
		Title *editPayload `json:"title"`
		Name  *editPayload `json:"name"`
	} `json:"changes"`
	Label labelPayload `json:"label"`

	CheckRun        *checkPayload `json:"check_run"`
	CheckSuite      *checkPayload `json:"check_suite"`
	RequestedAction struct {
		Identifier string `json:"identifier"`
	} `json:"requested_action"`

	MergeGroup struct {
		HeadSHA string `json:"head_sha"`
		HeadRef string `json:"head_ref"`
		BaseSHA string `json:"base_sha"`
		BaseRef string `json:"base_ref"`
	} `json:"merge_group"`

	// These five are a push's.
	Ref     string `json:"ref"`
	Before  string `json:"before"`
	After   string `json:"after"`
	Deleted bool   `json:"deleted"`
	Forced  bool   `json:"forced"`

	Added   []repoPayload `json:"repositories_added"`
	Removed []repoPayload `json:"repositories_removed"`
}

type labelPayload struct {
	Name string `json:"name"`
}

type editPayload struct {
	From string `json:"from"`
}

type userPayload struct {
	Login string `json:"login"`
}

type repoPayload struct {
	ID            int64       `json:"id"`
	Name          string      `json:"name"`
	FullName      string      `json:"full_name"`
	Owner         userPayload `json:"owner"`
	DefaultBranch string      `json:"default_branch"`
	Private       bool        `json:"private"`
}

func (r repoPayload) in(installationID int64) gh.Repo {
	owner, _, _ := strings.Cut(r.FullName, "/") // An installation's events have only this.
	return gh.Repo{InstallationID: installationID, ID: r.ID, Owner: cmp.Or(r.Owner.Login, owner), Name: r.Name}
}

type checkPayload struct {
	Name       string `json:"name"`
	HeadSHA    string `json:"head_sha"`
	ExternalID string `json:"external_id"`
	App        struct {
		ID int64 `json:"id"`
	} `json:"app"`
}
