package worker

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/checks"
)

// audited is an audit whose checkout is still there.
type audited struct {
	*scan.Result
	policy audit.Policy
	// pull is the pull request that is audited, also in its merge group.
	pull store.Target
}

// audit checks the run's commits out into dir, and audits them.
func (w *Worker) audit(ctx context.Context, a *attempt, dir string) (audited, error) {
	pull, err := w.pullOf(ctx, a)
	if err != nil {
		return audited{}, &stepError{"reading the pull request", err}
	}
	if !a.Decided {
		if err := w.Store.ClearPolicy(ctx, a.ID); err != nil {
			return audited{}, err
		}
	}
	began := time.Now()
	commits, err := w.GitHub.Fetch(ctx, a.github.API, a.Repo, wanted(a.Target), filepath.Join(dir, "git"))
	if err != nil {
		return audited{}, &stepError{"fetching the commits", err}
	}
	w.Metrics.Fetched(time.Since(began))
	if err := w.noteProfile(ctx, commits.Profile); err != nil {
		return audited{}, err
	}
	policy, err := w.adoptPolicy(ctx, a, commits)
	if err != nil {
		return audited{}, &stepError{"reading the policy", err}
	}
	done := audited{policy: policy.merged(), pull: pullTarget(pull.Pull)}
	if problem := policy.problem(); problem != nil {
		done.Result = &scan.Result{Report: problem.Report()}
		return done, nil
	}
	trees, err := export(ctx, commits, a.Target, dir)
	if err != nil {
		return audited{}, &stepError{"checking out the commits", err}
	}
	if trees.Defaults = policy.defaults.config.Policy; policy.own.content != nil {
		trees.Fallback = &policy.own.config
	}
	if trees.Established, err = w.Store.EstablishedServers(ctx, a.Repo.ID); err != nil {
		return audited{}, err
	}

	scanner := w.scanner(a, pull.FromFork)
	scanner.Policy = done.policy
	if done.Result, err = scanner.Checkout(ctx, w.Sandbox, trees); err != nil {
		return audited{}, &stepError{"running the sandbox", err}
	}
	done.Report.PolicyOrigin, done.Report.Notices = policy.origin(), append(policy.notices(), done.Report.Notices...)
	return done, w.Store.Establish(ctx, a.Run, established(a.Kind, done.Result))
}

// pullOf gives the pull request whose code is to be run, and nothing for the default branch.
func (w *Worker) pullOf(ctx context.Context, a *attempt) (gh.PullState, error) {
	if pull, fresh := w.handovers.sightings.take(pullAt{a.Repo.ID, wanted(a.Target)}); fresh {
		return pull, nil
	}
	seen, err := w.confirm(ctx, a)
	switch {
	case err != nil || a.Kind != store.KindGroup:
		return seen.pull, err
	case a.Pull == 0:
		return gh.PullState{FromFork: true}, nil
	}
	return a.github.Pull(ctx, a.Pull)
}

func wanted(target store.Target) gh.Pull {
	commits := gh.Pull{HeadSHA: target.HeadSHA, BaseRef: target.BaseRef}
	switch target.Kind {
	case store.KindPull:
		commits.Number = target.Pull
	case store.KindGroup:
		commits.MergeBase = target.GroupBaseSHA
	case store.KindBranch:
		commits.MergeBase = target.HeadSHA
	}
	return commits
}

// adoptPolicy reads the policy from the tip of the base branch, so that a pull request cannot lower its bar.
func (w *Worker) adoptPolicy(ctx context.Context, a *attempt, commits gh.Commits) (policy, error) {
	found, err := w.readPolicy(ctx, store.Branch{Repo: a.Repo, Name: a.BaseRef}, func() ([]byte, error) {
		return commits.Git.ReadFile(ctx, commits.BaseTip, config.Path)
	})
	if err != nil {
		return found, err
	}
	a.WritersAccept = found.writersAccept()
	switch adopted, err := w.Store.UsePolicy(ctx, a.ID, found.digest(), a.WritersAccept); {
	case err != nil:
		return found, err
	case !adopted && a.Decided:
		return found, errOvertaken
	case !adopted:
		return found, errNotYet
	}
	return found, w.remember(ctx, found)
}

func export(ctx context.Context, commits gh.Commits, target store.Target, dir string) (trees scan.Trees, err error) {
	folder := func(name, commit string) string {
		err = errors.Join(err, commits.Git.Export(ctx, commit, filepath.Join(dir, name)))
		return filepath.Join(dir, name)
	}
	trees.Head = folder("head", target.HeadSHA)
	if target.Kind != store.KindBranch {
		trees.Base = folder("base", commits.MergeBase)
	}
	if target.Kind == store.KindPull && commits.BaseTip != commits.MergeBase {
		trees.Tip = folder("tip", commits.BaseTip)
	}
	return trees, err
}

func (w *Worker) scanner(a *attempt, fromFork bool) scan.Scanner {
	scanner := scan.Scanner{
		Timeout: w.StageTimeout, Progress: func(step string) { a.log.Info("stage", "step", step) },
		Later:       func(wait func() error) { a.removals = append(a.removals, wait) },
		Credentials: !fromFork, HeadDockerfiles: !fromFork || w.ForkDockerfiles,
		// Nothing that one subject's run writes is read by another's, but for the default branch's.
		Cache: w.cacheOf(a.Repo).Scope(a.Subject()),
	}
	// The default branch's installs may hold private packages, which are not for a fork's code.
	if !fromFork {
		scanner.Cache = scanner.Cache.Over(w.cacheOf(a.Repo).Scope(store.Target{Kind: store.KindBranch}.Subject()))
	}
	if a.Rerun && !a.Decided {
		scanner.Cache = scanner.Cache.WriteOnly()
	}
	return scanner
}

// established gives the folders of the servers that an audit has seen working on a branch.
func established(kind store.Kind, result *scan.Result) (paths []string) {
	if kind != store.KindBranch {
		return result.Established
	}
	for _, server := range result.Report.Servers {
		if server.Outcome == audit.OutcomeAudited {
			paths = append(paths, server.Recipe.Path)
		}
	}
	return paths
}

func (w *Worker) planInput(a *attempt, done audited) checks.Input {
	return checks.Input{
		Report: done.Report, Commit: a.HeadSHA, FileURL: w.GitHub.FileURL(a.Repo, a.HeadSHA), PageURL: a.publisher.PageURL,
		CodeScanning: done.policy.CodeScanning, Acceptable: a.Kind == store.KindPull,
	}
}
