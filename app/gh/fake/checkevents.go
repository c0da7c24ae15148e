package fake

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Rerun presses "Re-run" on the App's latest check run for the head commit.
// The check_run event names no pull request and no branch, as for a fork.
func (p *Pull) Rerun(ctx context.Context) error {
	return p.pressButton(ctx, func(run *checkRun) error {
		p.repo.emit("check_run", maintainer, object{"action": "rerequested", "check_run": p.repo.checkRunJSON(run)})
		return nil
	})
}

// RerunAll presses "Re-run all checks". It is [Pull.Rerun] with a check_suite event.
func (p *Pull) RerunAll(ctx context.Context) error {
	return p.pressButton(ctx, func(run *checkRun) error {
		p.repo.emitSuite("rerequested", maintainer, run.HeadSHA, "")
		return nil
	})
}

// Rerun presses "Re-run" on the App's latest check run for a commit or, with all, "Re-run all checks".
func (r *Repo) Rerun(ctx context.Context, sha string, all bool) error {
	return r.act(ctx, "re-run a check", func() error {
		switch run := last(r.runsOf(appID, sha)); {
		case run == nil || run.Status != statusCompleted:
			return errNoButton
		case all:
			r.emitSuite("rerequested", maintainer, sha, "")
		default:
			r.emit("check_run", maintainer, object{"action": "rerequested", "check_run": r.checkRunJSON(run)})
		}
		return nil
	})
}

var errNoButton = errors.New("the button appears only on a completed check run")

// Press has user press a button of the App's latest check run for the head commit, and delivers
// check_run.requested_action. Anyone can: who may is for the App to decide.
func (p *Pull) Press(ctx context.Context, user, identifier string) error {
	return p.pressButton(ctx, func(run *checkRun) error {
		if !slices.ContainsFunc(run.Actions, func(a Action) bool { return a.Identifier == identifier }) {
			return fmt.Errorf("check run %d has no button %q, only %v", run.ID, identifier, run.Actions)
		}
		p.repo.emit("check_run", user, object{
			"action": "requested_action", "check_run": p.repo.checkRunJSON(run), "requested_action": object{"identifier": identifier},
		})
		return nil
	})
}

func (p *Pull) pressButton(ctx context.Context, press func(*checkRun) error) error {
	return p.act(ctx, "press a button of", func() error {
		run := last(p.repo.runsOf(appID, p.headSHA))
		if run == nil || run.Status != statusCompleted {
			return errNoButton
		}
		return press(run)
	})
}

// EchoCheckRuns makes the App hear of its own runs from now on, as it does on
// GitHub: check_run.created and completed are delivered in the background.
func (g *GitHub) EchoCheckRuns() { g.echoChecks.Store(true) }

func (r *Repo) echo(action string, run *checkRun) {
	if r.github.echoChecks.Load() {
		r.emit("check_run", r.github.botLogin(), object{"action": action, "check_run": r.checkRunJSON(run)})
	}
}

// emitSuite asks the App for checks on a commit.
func (r *Repo) emitSuite(action, sender, sha, branch string) {
	r.emit("check_suite", sender, object{"action": action, "check_suite": object{
		"id": r.suiteID(appID, sha), "head_sha": sha, "head_branch": orNull(branch),
		"status": statusQueued, "app": r.github.appJSON(), "pull_requests": []object{},
	}})
}
