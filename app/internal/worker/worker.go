// Package worker takes a run from its stored delivery to a completed check.
package worker

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/checks/publish"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

const (
	// MaxAttempts keeps a run trying, with River's backoff, through half a day of GitHub's trouble.
	MaxAttempts = 13
	// JobTimeout leaves time to publish after the longest audit.
	JobTimeout = auditTimeout + 15*time.Minute
)

// Worker works a run's jobs. Each step records its result, so a repeated job goes on from there.
type Worker struct {
	Store   *store.Store
	GitHub  *gh.App
	Sandbox *sandbox.Runner
	Cache   *scan.Cache
	// ScratchDir holds a folder for each running job.
	ScratchDir   string
	StageTimeout time.Duration
	// ForkDockerfiles allows Dockerfile builds for pull requests from forks.
	ForkDockerfiles bool
	Model           scan.Model
	Logger          *slog.Logger

	publishing pullLocks
}

// Workers gives the handlers for the queue.
func (w *Worker) Workers() *river.Workers {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[store.OpenJob]) error {
		return w.attempt(ctx, job.JobRow, job.Args.RunID, w.openCheck)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[store.AuditJob]) error {
		return w.attempt(ctx, job.JobRow, job.Args.RunID, w.auditAndPublish)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[store.SuggestJob]) error {
		return w.attempt(ctx, job.JobRow, job.Args.RunID, w.suggest)
	}))
	return workers
}

// attempt is one try at one of a run's jobs.
type attempt struct {
	store.Run
	number int
	// resumed means that the job has been started before, also if that did not count as an attempt.
	resumed   bool
	publisher publish.Publisher
	log       *slog.Logger
}

func (w *Worker) attempt(ctx context.Context, job *rivertype.JobRow, runID string, step func(context.Context, *attempt) error) error {
	run, err := w.Store.Run(ctx, runID)
	if err != nil || run.Finished && job.Kind != (store.SuggestJob{}).Kind() {
		return err
	}
	a := &attempt{
		Run: run, number: job.Attempt, resumed: job.Attempt > 1 || len(job.AttemptedBy) > 1,
		log: w.Logger.With("run", run.ID, "delivery", run.Delivery, "repo", run.Repo.Owner+"/"+run.Repo.Name, "pull", run.Pull.Number),
		publisher: publish.Publisher{
			Client: w.GitHub.Client(run.Repo), Owner: run.Repo.Owner, Repo: run.Repo.Name, Pull: run.Pull.Number, Commit: run.Pull.HeadSHA,
		},
	}
	if a.publisher.Bot, err = w.GitHub.Bot(ctx); err == nil {
		err = step(ctx, a)
	}
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return river.JobSnooze(0) // The App is stopping, which should not use up an attempt.
	}
	if err != nil {
		a.log.Warn("attempt failed", "job", job.Kind, "attempt", a.number, "of", job.MaxAttempts, "error", err)
	}
	return err
}

func (w *Worker) openCheck(ctx context.Context, a *attempt) (err error) {
	if a.CheckRunID != 0 {
		return nil
	}
	if a.resumed {
		// The earlier attempt's request may have taken effect without an answer.
		if a.CheckRunID, err = a.publisher.FindCheck(ctx, a.ID); err != nil {
			return err
		}
	}
	if a.CheckRunID == 0 {
		if a.CheckRunID, err = a.publisher.OpenCheck(ctx, a.ID); err != nil {
			return err
		}
	}
	return w.Store.Opened(ctx, river.ClientFromContext[*sql.Tx](ctx), a.ID, a.CheckRunID)
}

func (w *Worker) auditAndPublish(ctx context.Context, a *attempt) (err error) {
	var plan storedPlan
	if json.Unmarshal(a.Plan, &plan) != nil {
		if plan, err = w.decide(ctx, a); err != nil {
			return err
		}
	}
	unlock := w.publishing.lock(a.Repo.ID, a.Pull.Number)
	defer unlock()
	a.publisher.Base = a.Pull.BaseRef
	if a.publisher.Superseded, err = w.Store.Superseded(ctx, a.Run); err != nil {
		return err
	}
	if err := a.publisher.Publish(ctx, a.CheckRunID, plan.Plan); err != nil {
		return err
	}
	a.log.Info("check completed", "conclusion", plan.Conclusion, "title", plan.Title)
	return w.Store.Finish(ctx, river.ClientFromContext[*sql.Tx](ctx), a.ID, plan.Fixable)
}
