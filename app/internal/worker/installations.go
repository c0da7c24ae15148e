package worker

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/audit/cache"
)

// survey catches up with repositories that the App has just gained, for which GitHub sends nothing else.
func (w *Worker) survey(ctx context.Context, t *task, args store.SurveyJob) error {
	repos, err := w.GitHub.Repos(ctx, args.Repo.InstallationID)
	if err != nil {
		return err
	}
	// A suspension, or a missing permission, can outlast the attempts of a job.
	if err := w.Queue.ResumeAbandoned(ctx); err != nil {
		return err
	}
	var jobs []queue.Job
	unlisted := slices.Clone(args.Only)
	for _, repo := range repos {
		unlisted = slices.DeleteFunc(unlisted, func(id int64) bool { return id == repo.ID })
		if repo.Archived || args.Only != nil && !slices.Contains(args.Only, repo.ID) {
			continue
		}
		cause := store.Cause{Delivery: args.Delivery, Repo: repo.Repo}
		jobs = append(jobs,
			store.LookJob{Cause: cause, Target: store.Target{Kind: store.KindBranch, BaseRef: repo.DefaultBranch}, Baseline: true},
			store.PullsJob{Cause: cause})
	}
	if len(unlisted) == len(args.Only) && len(unlisted) > 0 {
		return w.lookAgain(ctx, t, args)
	}
	if err := w.Queue.Pace(ctx, args.Repo.InstallationID, jobs); err != nil || len(unlisted) == 0 {
		return err
	}
	return w.Queue.Watch(ctx, store.SurveyJob{Cause: args.Cause, Only: unlisted})
}

func (w *Worker) surveyPulls(ctx context.Context, t *task, args store.PullsJob) error {
	pulls, err := t.github.OpenPulls(ctx)
	if err != nil {
		return err
	}
	var looks []queue.Job
	for _, pull := range pulls {
		looks = append(looks, store.LookJob{Cause: args.Cause, Target: pullTarget(pull.Pull), Options: store.RunOptions{Background: true}})
	}
	return w.Queue.Pace(ctx, args.Repo.InstallationID, looks)
}

// forget believes GitHub and not the event, which may be late: the App may be back by now.
func (w *Worker) forget(ctx context.Context, t *task, args store.ForgetJob) error {
	if gone, err := w.forgetIfGone(ctx, t); gone || err != nil {
		return err
	}
	return w.lookAgain(ctx, t, args)
}

func (w *Worker) forgetIfGone(ctx context.Context, t *task) (gone bool, err error) {
	for _, scope := range slices.Compact([]gh.Repo{{InstallationID: t.cause.Repo.InstallationID}, t.cause.Repo}) {
		installed, err := w.GitHub.Installed(ctx, scope)
		if err != nil {
			return false, err
		}
		if !installed {
			t.log.Info("deleting the data of what the App is no longer installed on", "installation", scope.InstallationID, "repository", scope.ID)
			defer w.cacheOf(scope).Purge()
			return true, w.Store.Forget(ctx, scope)
		}
	}
	return false, nil
}

// PurgeForgotten removes from this machine's cache what any process has been told to forget, also
// while this one was down. One goroutine calls it.
func (w *Worker) PurgeForgotten(ctx context.Context) error {
	count, err := w.Store.ForgetCount(ctx)
	if err != nil || w.purgedAt != nil && *w.purgedAt == count {
		return err
	}
	repos, err := w.Store.AuditedRepos(ctx)
	if err != nil {
		return err
	}
	var wanted []*cache.Cache
	for _, repo := range repos {
		wanted = append(wanted, w.cacheOf(repo))
	}
	w.Cache.PurgeExcept(wanted)
	w.purgedAt = &count
	return nil
}

// cacheOf gives a repository's part of the cache or, if it has no ID, its installation's.
func (w *Worker) cacheOf(repo gh.Repo) *cache.Cache {
	owned := w.Cache.OwnedBy(fmt.Sprint("installation ", repo.InstallationID))
	if repo.ID == 0 {
		return owned
	}
	return owned.OwnedBy(fmt.Sprint("repository ", repo.ID))
}
