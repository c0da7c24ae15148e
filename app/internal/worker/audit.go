package worker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/checks"
)

// audit checks the run's commits out into dir, and audits them.
func (w *Worker) audit(ctx context.Context, a *attempt, dir string) (*scan.Result, audit.Policy, error) {
	// Events come late and out of order, so the base that this one names may be the base no more.
	pull, _, err := a.publisher.Client.PullRequests.Get(ctx, a.Repo.Owner, a.Repo.Name, a.Pull.Number)
	if err != nil {
		return nil, audit.Policy{}, &stepError{"reading the pull request", err}
	}
	a.Pull.BaseRef = pull.GetBase().GetRef()
	commits, err := w.GitHub.Fetch(ctx, a.publisher.Client, a.Repo, a.Pull, filepath.Join(dir, "git"))
	if err != nil {
		return nil, audit.Policy{}, &stepError{"fetching the commits", err}
	}
	// The policy is the base branch's own, so a pull request cannot lower its bar.
	policyFile, err := commits.Git.ReadFile(ctx, commits.BaseTip, config.Path)
	if err != nil {
		return nil, audit.Policy{}, err
	}
	base, err := config.Parse(policyFile)
	if err != nil {
		problem := audit.Problem{Title: "The base branch's config is not valid", Message: fmt.Sprintf(
			"The policy comes from `%s` on the base branch, and without one nothing can pass. Mend it there, at %s", config.Path, err)}
		return &scan.Result{Report: problem.Report()}, audit.Policy{}, nil
	}
	trees, err := export(ctx, commits, a.Pull.HeadSHA, dir)
	if err != nil {
		return nil, audit.Policy{}, &stepError{"checking out the commits", err}
	}
	if trees.Established, err = w.Store.EstablishedServers(ctx, a.Repo.ID); err != nil {
		return nil, audit.Policy{}, err
	}

	scanner := w.scanner(a, pull.GetHead().GetRepo().GetID() != a.Repo.ID)
	scanner.Policy = base.Policy
	result, err := scanner.Checkout(ctx, w.Sandbox, trees)
	if err != nil {
		return nil, audit.Policy{}, &stepError{"running the sandbox", err}
	}
	return result, base.Policy, w.Store.Establish(ctx, a.Repo.ID, result.Established)
}

func export(ctx context.Context, commits gh.Commits, head, dir string) (scan.Trees, error) {
	trees := scan.Trees{Head: filepath.Join(dir, "head"), Base: filepath.Join(dir, "base")}
	err := errors.Join(commits.Git.Export(ctx, head, trees.Head), commits.Git.Export(ctx, commits.MergeBase, trees.Base))
	if err == nil && commits.BaseTip != commits.MergeBase {
		trees.Tip = filepath.Join(dir, "tip")
		err = commits.Git.Export(ctx, commits.BaseTip, trees.Tip)
	}
	return trees, err
}

func (w *Worker) scanner(a *attempt, fromFork bool) scan.Scanner {
	scanner := scan.Scanner{
		Timeout: w.StageTimeout, Progress: func(step string) { a.log.Info("stage", "step", step) },
		Credentials: !fromFork, HeadDockerfiles: !fromFork || w.ForkDockerfiles,
		// Nothing that one pull request's run writes is read by another's.
		Cache: w.Cache.Scope(fmt.Sprintf("repository %d, pull request %d", a.Repo.ID, a.Pull.Number)),
	}
	if a.Rerun {
		scanner.Cache = scanner.Cache.WriteOnly()
	}
	return scanner
}

// auditAndPlan leaves the fixes out, since none has been tried yet.
func (w *Worker) auditAndPlan(ctx context.Context, a *attempt, dir string) (outcome, error) {
	result, policy, err := w.audit(ctx, a, dir)
	if err != nil {
		return outcome{}, err
	}
	plan, err := checks.NewPlan(w.planInput(a, result, policy))
	return outcome{result.Report, storedPlan{plan, w.fixable(result)}}, errors.Join(err, ctx.Err())
}

func (w *Worker) planInput(a *attempt, result *scan.Result, policy audit.Policy) checks.Input {
	return checks.Input{Report: result.Report, Commit: a.Pull.HeadSHA, FileURL: w.GitHub.FileURL(a.Repo, a.Pull.HeadSHA), CodeScanning: policy.CodeScanning}
}
