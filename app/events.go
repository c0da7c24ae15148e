package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
)

var errMalformed = errors.New("the payload is not one of GitHub's")

// request is an event's call for an audit. A re-run knows the commit but not the pull request.
type request struct {
	repo gh.Repo
	pull gh.Pull
	// rerunOf is the run whose button was pressed, if it was one run's.
	rerunOf string
}

// payload has only the fields that are used, so that a change to any other cannot lose an event.
type payload struct {
	Action       string `json:"action"`
	Installation struct {
		ID int64 `json:"id"`
	} `json:"installation"`
	Repository struct {
		ID    int64  `json:"id"`
		Name  string `json:"name"`
		Owner struct {
			Login string `json:"login"`
		} `json:"owner"`
	} `json:"repository"`
	PullRequest struct {
		Number int    `json:"number"`
		State  string `json:"state"`
		Head   struct {
			SHA string `json:"sha"`
		} `json:"head"`
		Base struct {
			Ref string `json:"ref"`
		} `json:"base"`
	} `json:"pull_request"`
	Changes struct {
		Base *struct{} `json:"base"`
	} `json:"changes"`
	CheckRun   *checkPayload `json:"check_run"`
	CheckSuite *checkPayload `json:"check_suite"`
}

type checkPayload struct {
	HeadSHA    string `json:"head_sha"`
	ExternalID string `json:"external_id"`
	App        struct {
		ID int64 `json:"id"`
	} `json:"app"`
}

var (
	commitID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
	// pathName is a name that cannot change the meaning of a URL.
	pathName = regexp.MustCompile(`^[\w.-]*[\w-][\w.-]*$`)
)

// parseEvent gives nil for an event that calls for no audit.
func parseEvent(delivery store.Delivery, appID int64) (*request, error) {
	if !slices.Contains([]string{"pull_request", "check_run", "check_suite"}, delivery.Event) {
		return nil, nil
	}
	var event payload
	if err := json.Unmarshal(delivery.Payload, &event); err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	wanted := &request{repo: gh.Repo{
		InstallationID: event.Installation.ID, ID: event.Repository.ID, Owner: event.Repository.Owner.Login, Name: event.Repository.Name,
	}}
	pull, check := event.PullRequest, cmp.Or(event.CheckRun, event.CheckSuite)
	// Retargeting changes the base and so the verdict, and sends only "edited".
	retargeted := event.Action == "edited" && event.Changes.Base != nil && pull.State != "closed"
	switch {
	case delivery.Event == "pull_request" && (retargeted || slices.Contains([]string{"opened", "reopened", "synchronize"}, event.Action)):
		wanted.pull = gh.Pull{Number: pull.Number, HeadSHA: pull.Head.SHA, BaseRef: pull.Base.Ref}
		if pull.Number <= 0 || pull.Base.Ref == "" {
			return nil, fmt.Errorf("%w: it names no pull request or no base branch", errMalformed)
		}
	case event.Action == "rerequested" && check != nil && check.App.ID == appID:
		wanted.pull.HeadSHA, wanted.rerunOf = check.HeadSHA, check.ExternalID
	default:
		return nil, nil
	}
	if wanted.repo.InstallationID == 0 {
		return nil, fmt.Errorf("%w: it names no installation; the webhook must be the App's, not a repository's", errMalformed)
	}
	if wanted.repo.ID == 0 || !pathName.MatchString(wanted.repo.Owner) || !pathName.MatchString(wanted.repo.Name) || !commitID.MatchString(wanted.pull.HeadSHA) {
		return nil, fmt.Errorf("%w: it names no repository or no commit", errMalformed)
	}
	return wanted, nil
}
