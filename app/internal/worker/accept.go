package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/checks"
)

// accept records a press of the button against the report that was shown. The pull request is
// then judged again, and that run finds out whether the acceptance covers it.
func (w *Worker) accept(ctx context.Context, t *task, args store.AcceptJob) error {
	pressed, err := w.Store.Run(ctx, args.RunID)
	if err != nil || pressed.Repo.ID != args.Repo.ID {
		return err
	}
	shown, err := w.Store.Run(ctx, cmp.Or(pressed.OverruledBy, pressed.ID))
	if err != nil || shown.Kind != store.KindPull || !shown.Decided {
		return err
	}
	if verdict, err := w.reportOf(ctx, shown); err != nil || !checks.Blocks(verdict) {
		return err
	}
	permission, err := t.github.Permission(ctx, args.User)
	if err != nil {
		return err
	}
	reason, err := w.declineReason(ctx, t, shown, args.User, permission)
	if err != nil {
		return err
	}
	t.log.Info("accept pressed", "run", shown.ID, "user", args.User, "declined", reason)
	if reason != "" {
		return w.decline(ctx, t, pressed, report.Prose(text.Quote(args.User)+" "+reason+"."))
	}
	return w.Store.Accept(ctx, args.Cause, shown, args.User, permission == "admin")
}

// decline shows the reason on the run's check. It takes the publish lock, since it would otherwise erase fixes that are being added.
func (w *Worker) decline(ctx context.Context, t *task, run store.Run, reason string) error {
	publisher := t.publisherFor(run)
	publisher.SaveSummary = func(summary string) error { return w.Store.SetSummary(ctx, run.ID, summary) }
	return w.withLease(ctx, t, publishLockName(run), func() error {
		summary, err := w.Store.Summary(ctx, run.ID)
		if err != nil {
			return err
		}
		return publisher.Decline(ctx, run.CheckRunID, summary, reason)
	})
}

// declineReason is empty if the user may accept the run.
func (w *Worker) declineReason(ctx context.Context, t *task, run store.Run, user, permission string) (string, error) {
	seen, err := w.reconcile(ctx, t, run.Target, store.RunOptions{})
	switch {
	case err != nil:
		return "", err
	case !seen.open || seen.Target != run.Target:
		return "pressed the button after the pull request had moved on; use the one on its latest check", nil
	case permission == "admin":
		return "", nil
	case permission != "write":
		return "has no write access to this repository", nil
	case !run.WritersAccept:
		return "is not an admin, and only admins may accept this (see `gate.accept`)", nil
	}
	contributors, err := t.github.Contributors(ctx, seen.pull)
	if err != nil {
		return "", err
	}
	pushers, err := w.Store.Pushers(ctx, run.Repo.ID, run.Pull)
	if slices.ContainsFunc(append(contributors, pushers...), func(login string) bool { return strings.EqualFold(login, user) }) {
		return "wrote or pushed to this pull request; ask someone else with write access, or an admin", err
	}
	return "", err
}

// applyAcceptances lets a blocked report through if all that blocks it has been accepted.
func (w *Worker) applyAcceptances(ctx context.Context, a *attempt, done audited) (audit.Report, error) {
	verdict := done.Report
	switch {
	case !checks.Blocks(verdict) || a.Kind == store.KindBranch:
		return verdict, nil
	case a.Kind == store.KindGroup:
		return w.applyGroupAcceptances(ctx, a, done)
	}
	own, err := w.historyOf(ctx, a, a.Target)
	for _, accepted := range own.accepted {
		if accepted.Covers(verdict) {
			return verdict.Accept(accepted.AcceptedBy), err
		}
	}
	return verdict, err
}

// applyGroupAcceptances carries the acceptances of a group's pull requests. Each must have been let through
// by itself, since what was accepted for one, such as a failure to start, can hide another's faults.
func (w *Worker) applyGroupAcceptances(ctx context.Context, a *attempt, done audited) (audit.Report, error) {
	if done.members.Incomplete {
		return done.Report, nil
	}
	var accepted []audit.Report
	for _, pull := range done.members.Pulls {
		member, err := w.historyOf(ctx, a, pullTarget(pull.Pull))
		if err != nil || !member.letThrough {
			return done.Report, err
		}
		accepted = append(accepted, member.accepted...)
	}
	if !done.Report.CoveredBy(accepted, done.policy.Gate) {
		return done.Report, nil
	}
	var logins []string
	for _, report := range accepted {
		logins = append(logins, report.AcceptedBy)
	}
	slices.Sort(logins)
	return done.Report.Accept(strings.Join(slices.Compact(logins), ", ")), nil
}

// checkHistory is what the checks of a pull request have come to at one commit and base.
type checkHistory struct {
	// accepted has the reports whose acceptance counts under the present policy.
	accepted []audit.Report
	// letThrough goes by the current run or, while that is not decided, by the earlier ones.
	letThrough bool
}

func (w *Worker) historyOf(ctx context.Context, a *attempt, pull store.Target) (found checkHistory, err error) {
	runs, err := w.Store.DecidedRuns(ctx, a.Repo.ID, pull)
	settled := slices.ContainsFunc(runs, func(run store.Run) bool { return run.Current })
	for _, run := range runs {
		shown, err := w.reportOf(ctx, run)
		if err != nil {
			return checkHistory{}, err
		}
		if run.AcceptedBy != "" && (run.AcceptedByAdmin || a.WritersAccept) {
			shown = shown.Accept(run.AcceptedBy)
			found.accepted = append(found.accepted, shown)
		}
		found.letThrough = found.letThrough || (run.Current || !settled) && !checks.Blocks(shown)
	}
	return found, err
}

func (w *Worker) reportOf(ctx context.Context, run store.Run) (verdict audit.Report, err error) {
	encoded, err := w.Store.Report(ctx, run.ID)
	if err == nil {
		err = json.Unmarshal(encoded, &verdict)
	}
	return verdict, err
}
