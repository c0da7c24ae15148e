// Package worker takes a run from its stored delivery to a completed check.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/checks"
	"github.com/mcp-referee/mcp-referee/checks/publish"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

const (
	// MaxAttempts keeps a run trying, with River's backoff, through half a day of GitHub's trouble.
	MaxAttempts = 13
	// JobTimeout leaves time to publish after the longest audit.
	JobTimeout = auditTimeout + 15*time.Minute
)

// Worker works store.RunJob. Each step records its result, so a repeated job goes on from there.
type Worker struct {
	river.WorkerDefaults[store.RunJob]

	Store   *store.Store
	GitHub  *gh.App
	Sandbox *sandbox.Runner
	// ScratchDir holds a folder for each running job.
	ScratchDir   string
	StageTimeout time.Duration
	Logger       *slog.Logger

	publishing pullLocks
}

// attempt is one try at a run.
type attempt struct {
	store.Run
	number int
	// resumed means that the job has been started before, also if that did not count as an attempt.
	resumed   bool
	publisher publish.Publisher
	log       *slog.Logger
}

// Work implements river.Worker.
func (w *Worker) Work(ctx context.Context, job *river.Job[store.RunJob]) error {
	run, err := w.Store.Run(ctx, job.Args.RunID)
	if err != nil || run.Finished {
		return err
	}
	a := &attempt{Run: run, number: job.Attempt, resumed: job.Attempt > 1 || len(job.AttemptedBy) > 1, log: w.Logger.With(
		"run", run.ID, "delivery", run.Delivery, "repo", run.Repo.Owner+"/"+run.Repo.Name, "pull", run.Pull.Number)}
	err = w.work(ctx, a)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return river.JobSnooze(0) // The App is stopping, which should not use up an attempt.
	}
	if err != nil {
		a.log.Warn("attempt failed", "attempt", a.number, "of", job.MaxAttempts, "error", err)
	}
	return err
}

func (w *Worker) work(ctx context.Context, a *attempt) error {
	bot, err := w.GitHub.Bot(ctx)
	if err != nil {
		return err
	}
	a.publisher = publish.Publisher{
		Client: w.GitHub.Client(a.Repo), Bot: bot,
		Owner: a.Repo.Owner, Repo: a.Repo.Name, Pull: a.Pull.Number, Commit: a.Pull.HeadSHA,
	}
	if err := w.openCheck(ctx, a); err != nil {
		return fmt.Errorf("opening the check run: %w", err)
	}
	var plan checks.Plan
	if json.Unmarshal(a.Plan, &plan) != nil {
		if plan, err = w.decide(ctx, a); err != nil {
			return err
		}
	}
	unlock := w.publishing.lock(a.Repo.ID, a.Pull.Number)
	defer unlock()
	if err := a.publisher.Publish(ctx, a.CheckRunID, plan); err != nil {
		return err
	}
	a.log.Info("check completed", "conclusion", plan.Conclusion, "title", plan.Title)
	return w.Store.Finish(ctx, a.ID)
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
	return w.Store.SetCheckRun(ctx, a.ID, a.CheckRunID)
}
