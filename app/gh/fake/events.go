package fake

import (
	"context"
	"errors"
)

// event is a webhook that is yet to be sent.
type event struct {
	name, action string
	payload      any
}

// envelope is what every payload has.
type envelope struct {
	Action       string   `json:"action"`
	Repository   repoJSON `json:"repository"`
	Organization userJSON `json:"organization"`
	Sender       userJSON `json:"sender"`
	Installation struct {
		ID     int64  `json:"id"`
		NodeID string `json:"node_id"`
	} `json:"installation"`
}

func (r *Repo) envelope(action, sender string) envelope {
	e := envelope{Action: action, Repository: r.json(), Sender: r.github.userJSON(sender)}
	e.Organization = e.Repository.Owner
	e.Installation.ID, e.Installation.NodeID = installationID, nodeID("II", installationID)
	return e
}

type pullPayload struct {
	envelope
	Number      int          `json:"number"`
	PullRequest fullPullJSON `json:"pull_request"`
	Before      string       `json:"before,omitempty"`
	After       string       `json:"after,omitempty"`
}

func (p pullPayload) event() event { return event{"pull_request", p.Action, p} }

func (p *Pull) payload(action string) (pullPayload, error) {
	full, err := p.fullJSON()
	return pullPayload{envelope: p.repo.envelope(action, contributor), Number: p.Number, PullRequest: full}, err
}

func (p *Pull) events(action string) ([]event, error) {
	payload, err := p.payload(action)
	return []event{payload.event()}, err
}

type checkRunPayload struct {
	envelope
	CheckRun checkRunJSON `json:"check_run"`
}

type checkSuitePayload struct {
	envelope
	CheckSuite checkSuiteJSON `json:"check_suite"`
}

// Rerun presses "Re-run" on the App's latest check run for the head commit.
// The check_run event names no pull request and no branch, as for a fork.
func (p *Pull) Rerun(ctx context.Context) error {
	return p.rerequest(ctx, func(e envelope, run checkRunJSON) event {
		return event{"check_run", e.Action, checkRunPayload{e, run}}
	})
}

// RerunAll presses "Re-run all checks". It is [Pull.Rerun] with a check_suite event.
func (p *Pull) RerunAll(ctx context.Context) error {
	return p.rerequest(ctx, func(e envelope, run checkRunJSON) event {
		return event{"check_suite", e.Action, checkSuitePayload{e, run.CheckSuite}}
	})
}

func (p *Pull) rerequest(ctx context.Context, build func(envelope, checkRunJSON) event) error {
	return p.act(ctx, "re-run the check of", func() ([]event, error) {
		runs := p.repo.ownRuns(p.headSHA)
		if len(runs) == 0 || runs[len(runs)-1].Status != statusCompleted {
			return nil, errors.New("the button appears only on a completed check run")
		}
		run := p.repo.checkRunJSON(runs[len(runs)-1])
		run.CheckSuite.Status = statusQueued
		return []event{build(p.repo.envelope("rerequested", maintainer), run)}, nil
	})
}
