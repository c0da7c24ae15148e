package worker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/policy"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/audit/config"
)

// subjectState is a subject as GitHub has just shown it.
type subjectState struct {
	store.Target
	open bool
	// pull is set for a pull request.
	pull gh.PullState
}

func pullTarget(pull gh.Pull) store.Target {
	return store.Target{Kind: store.KindPull, Pull: pull.Number, HeadSHA: pull.HeadSHA, BaseRef: pull.BaseRef}
}

func (w *Worker) look(ctx context.Context, t *task, args store.LookJob) error {
	var lagging bool
	if args.Target.Kind == store.KindBranch {
		tip, err := w.reconcileBranch(ctx, t, args)
		if err != nil {
			return err
		}
		lagging = args.Target.HeadSHA != "" && tip != args.Target.HeadSHA && (tip == args.Before || tip == "")
	} else {
		seen, err := w.reconcile(ctx, t, args.Target, args.Options)
		if err != nil {
			return err
		}
		lagging = seen.open == args.Gone || seen.open && (seen.Target != args.Target || args.Declaration != nil && *args.Declaration != seen.pull.Declaration)
	}
	if !lagging {
		return nil
	}
	args.Options.Again = false
	return w.lookAgain(ctx, t, args)
}

// reconcile makes the store agree with GitHub about a pull request or a merge group. Reading and
// writing share a lease, so that an older state never overwrites a newer one.
func (w *Worker) reconcile(ctx context.Context, t *task, target store.Target, options store.RunOptions) (seen subjectState, err error) {
	err = w.withLease(ctx, t, fmt.Sprintf("look at %d %s", t.cause.Repo.ID, target.Subject()), func() (err error) {
		if seen, err = t.readSubject(ctx, target); err != nil {
			return err
		}
		if !seen.open {
			return w.Store.Untrack(ctx, t.cause, target)
		}
		if target.Kind == store.KindPull {
			w.handovers.pulls.put(pullAt{t.cause.Repo.ID, seen.pull.Pull}, seen.pull)
		}
		if err := w.Store.Track(ctx, t.cause, seen.Target, options); err != nil || target.Kind != store.KindPull {
			return err
		}
		return w.Store.Redeclare(ctx, t.cause, target.Pull, seen.pull.Declaration)
	})
	return seen, err
}

func (t *task) readSubject(ctx context.Context, target store.Target) (subjectState, error) {
	if target.Kind == store.KindGroup {
		tip, err := t.github.Tip(ctx, target.GroupRef)
		return subjectState{Target: target, open: tip == target.HeadSHA}, err
	}
	pull, err := t.github.Pull(ctx, target.Pull)
	return subjectState{pullTarget(pull.Pull), pull.Open, pull}, err
}

// reconcileBranch has the branch's pull requests judged again if its policy has changed, and keeps
// the baseline of the default branch at its tip.
func (w *Worker) reconcileBranch(ctx context.Context, t *task, args store.LookJob) (tip string, err error) {
	branch := store.Branch{Repo: t.cause.Repo, Name: args.Target.BaseRef}
	err = w.withLease(ctx, t, fmt.Sprintf("look at %d %s", branch.Repo.ID, branchRef(branch.Name)), func() (err error) {
		if tip, err = t.github.Tip(ctx, branchRef(branch.Name)); tip == "" {
			return err
		}
		if err := w.rejudge(ctx, t, branch, tip, args.Options.Again); err != nil || !args.Baseline {
			return err
		}
		if strings.EqualFold(branch.Repo.Name, policy.DefaultsRepo) {
			if err := w.lookAtBases(ctx, t); err != nil {
				return err
			}
		}
		return w.Store.Track(ctx, t.cause, store.Target{Kind: store.KindBranch, HeadSHA: tip, BaseRef: branch.Name}, store.RunOptions{Background: true})
	})
	return tip, err
}

func (w *Worker) rejudge(ctx context.Context, t *task, branch store.Branch, tip string, all bool) error {
	found, err := w.policies().Read(ctx, branch, func() ([]byte, error) { return t.github.File(ctx, tip, config.Path) })
	if err != nil {
		return err
	}
	if err := w.policies().SaveValid(ctx, found); err != nil {
		return err
	}
	return w.Store.Rejudge(ctx, t.cause, branch.Name, found.Digest(), all)
}

// lookAtBases follows what may be a change to the organisation's defaults.
func (w *Worker) lookAtBases(ctx context.Context, t *task) error {
	bases, err := w.Store.Bases(ctx, t.cause.Repo.InstallationID)
	if err != nil {
		return err
	}
	var looks []queue.Job
	for _, base := range bases {
		looks = append(looks, store.LookJob{
			Cause: store.Cause{Delivery: t.cause.Delivery, Repo: base.Repo}, Target: store.Target{Kind: store.KindBranch, BaseRef: base.Name},
		})
	}
	return w.Queue.Enqueue(ctx, looks...)
}

// rerun audits anew all that has the commit as its head. GitHub's event names no pull request for a fork.
func (w *Worker) rerun(ctx context.Context, t *task, args store.RerunJob) error {
	runs, err := w.Store.RunsOn(ctx, args.Repo.ID, args.Commit)
	if err != nil {
		return err
	}
	var targets []store.Target
	for _, run := range runs {
		targets = append(targets, run.Target)
	}
	if len(targets) == 0 {
		pulls, err := t.github.OpenPulls(ctx)
		if err != nil {
			return err
		}
		for _, pull := range slices.DeleteFunc(pulls, func(p gh.PullState) bool { return p.HeadSHA != args.Commit }) {
			targets = append(targets, pullTarget(pull.Pull))
		}
	}
	for _, target := range targets {
		if _, err := w.reconcile(ctx, t, target, store.RunOptions{Again: true, Rerun: true}); err != nil {
			return err
		}
	}
	if args.Suite {
		return w.rerunReinstall(ctx, t, args.Commit)
	}
	return nil
}
