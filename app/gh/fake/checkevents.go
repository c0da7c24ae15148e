package fake

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

type checkRunPayload struct {
	envelope
	CheckRun        checkRunJSON `json:"check_run"`
	RequestedAction struct {
		Identifier string `json:"identifier"`
	} `json:"requested_action,omitzero"`
}

type checkSuitePayload struct {
	envelope
	CheckSuite checkSuiteJSON `json:"check_suite"`
}

// Rerun presses "Re-run" on the App's latest check run for the head commit.
// The check_run event names no pull request and no branch, as for a fork.
func (p *Pull) Rerun(ctx context.Context) error {
	return p.act(ctx, "re-run the check of", func() error {
		run, err := p.repo.rerequested(p.latestRun())
		if err == nil {
			p.repo.emit("check_run", "rerequested", checkRunPayload{envelope: p.repo.envelope("rerequested", maintainer), CheckRun: run})
		}
		return err
	})
}

// RerunAll presses "Re-run all checks". It is [Pull.Rerun] with a check_suite event.
func (p *Pull) RerunAll(ctx context.Context) error {
	return p.act(ctx, "re-run the check of", func() error {
		run, err := p.repo.rerequested(p.latestRun())
		if err == nil {
			p.repo.emit("check_suite", "rerequested", checkSuitePayload{p.repo.envelope("rerequested", maintainer), run.CheckSuite})
		}
		return err
	})
}

// Press has user press a button of the App's latest check run for the head commit, and delivers
// check_run.requested_action. Anyone can: who may is for the App to decide.
func (p *Pull) Press(ctx context.Context, user, identifier string) error {
	return p.act(ctx, "press a button of", func() error {
		r, run := p.repo, p.latestRun()
		if !run.hasButtons() {
			return errNoButton
		}
		if !slices.ContainsFunc(run.Actions, func(a Action) bool { return a.Identifier == identifier }) {
			return fmt.Errorf("check run %d has no button %q, only %v", run.ID, identifier, run.Actions)
		}
		payload := checkRunPayload{envelope: r.envelope("requested_action", user), CheckRun: r.checkRunJSON(run)}
		payload.RequestedAction.Identifier = identifier
		r.emit("check_run", payload.Action, payload)
		return nil
	})
}

// EchoCheckRuns makes the App hear of its own runs from now on, as it does on
// GitHub: check_run.created and completed are delivered in the background.
func (g *GitHub) EchoCheckRuns() { g.echoChecks.Store(true) }

var errNoButton = errors.New("the button appears only on a completed check run")

func (run *checkRun) hasButtons() bool {
	return run != nil && run.appID == appID && run.Status == statusCompleted
}

func (p *Pull) latestRun() *checkRun { return last(p.repo.ownRuns(p.headSHA)) }

// rerequested has the suite queued again, and the run as it was.
func (r *Repo) rerequested(run *checkRun) (checkRunJSON, error) {
	if !run.hasButtons() {
		return checkRunJSON{}, errNoButton
	}
	shown := r.checkRunJSON(run)
	shown.CheckSuite.Status = statusQueued
	return shown, nil
}

func (r *Repo) echo(action string, run *checkRun) {
	if r.github.echoChecks.Load() {
		r.emit("check_run", action, checkRunPayload{envelope: r.envelope(action, r.github.botLogin()), CheckRun: r.checkRunJSON(run)})
	}
}

// emitSuiteRequest asks for checks on a pushed commit that has no suite yet.
func (r *Repo) emitSuiteRequest(branch string, u refUpdate) {
	if u.after == "" || r.suites[suiteKey{appID, u.after}] != 0 {
		return
	}
	id := r.suiteID(appID, u.after)
	r.emit("check_suite", "requested", checkSuitePayload{r.envelope("requested", u.by.login), checkSuiteJSON{
		ID: id, HeadSHA: u.after, HeadBranch: &branch, Status: statusQueued, App: r.github.appJSON(),
	}})
}
