// Package worker works the queue: it turns events into runs, and takes each run to a completed check.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/metrics"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/audit/cache"
	"github.com/mcp-referee/mcp-referee/audit/fix"
	"github.com/mcp-referee/mcp-referee/checks/publish"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// JobTimeout leaves time to publish after the longest audit.
const JobTimeout = auditTimeout + 15*time.Minute

// Worker works the jobs. Each step records its result, so a repeated job goes on from there.
type Worker struct {
	Store   *store.Store
	GitHub  *gh.App
	Sandbox *sandbox.Runner
	Cache   *cache.Cache
	// ScratchDir holds a folder for each running job.
	ScratchDir   string
	StageTimeout time.Duration
	// SkipListening is as in scan.Scanner.
	SkipListening bool
	// ForkDockerfiles allows Dockerfile builds for pull requests from forks.
	ForkDockerfiles bool
	Model           fix.Model
	// PublicURL, if set, is where the run pages are served.
	PublicURL string
	// Events names the events whose deliveries are worth recovering.
	Events  []string
	Logger  *slog.Logger
	Metrics *metrics.Metrics

	handovers handovers
	// purgedAt is the store's count of forgettings when the cache was last purged.
	purgedAt *int64
}

// Workers gives the handlers for the queue.
func (w *Worker) Workers() *river.Workers {
	w.handovers = newHandovers()
	workers := river.NewWorkers()
	handle(workers, w, w.look)
	handle(workers, w, w.rerun)
	handle(workers, w, w.accept)
	handle(workers, w, w.survey)
	handle(workers, w, w.surveyPulls)
	handle(workers, w, w.forget)
	handle(workers, w, w.profile)
	handleRun(workers, w, func(args store.OpenJob) string { return args.RunID }, w.openCheck)
	handleRun(workers, w, func(args store.CancelJob) string { return args.RunID }, w.cancel)
	handleRun(workers, w, func(args store.AuditJob) string { return args.RunID }, w.auditAndPublish)
	handleRun(workers, w, func(args store.SuggestJob) string { return args.RunID }, w.suggest)
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[store.RecoverJob]) error {
		t := &task{job: job.JobRow, log: w.Logger}
		return w.conclude(ctx, t, w.recoverDeliveries(ctx, t))
	}))
	return workers
}

// Close removes the checkouts that were kept for jobs which this process will now not work.
func (w *Worker) Close() { w.handovers.audits.clear() }

// Supervise goes around each job. It keeps one that was given to another process from writing to
// the database or to GitHub, and words errors so that the database can hold them.
func (w *Worker) Supervise(ctx context.Context, job *rivertype.JobRow, work func(context.Context) error) (err error) {
	ctx, done := w.Store.Claim(ctx, job)
	defer done()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			w.logFor(job).Error("a job panicked", "job", job.Kind, "error", err)
		}
		// With one NUL, PostgreSQL would refuse River's record of every job that ends after this one.
		if err != nil && strings.Contains(err.Error(), "\x00") {
			err = errors.New(strings.ReplaceAll(err.Error(), "\x00", `\x00`))
		}
	}()
	return work(gh.GuardWrites(ctx, w.Store.Vouch))
}

// logFor names the delivery or the run that a job's arguments do, for where there is no task.
func (w *Worker) logFor(job *rivertype.JobRow) *slog.Logger {
	var args store.AcceptJob // It has both.
	_ = json.Unmarshal(job.EncodedArgs, &args)
	log := w.Logger
	if args.Delivery != "" {
		log = log.With("delivery", args.Delivery)
	}
	if args.RunID != "" {
		log = log.With("run", args.RunID)
	}
	return log
}

// task is one try at one job.
type task struct {
	job    *rivertype.JobRow
	cause  store.Cause
	github gh.Reader
	log    *slog.Logger
}

// age is how old the job was when this try began, by the database's clock alone.
func (t *task) age() time.Duration { return t.job.AttemptedAt.Sub(t.job.CreatedAt) }

func (w *Worker) newTask(job *rivertype.JobRow, cause store.Cause) *task {
	return &task{
		job: job, cause: cause, github: gh.Reader{API: w.GitHub.Client(cause.Repo), Repo: cause.Repo},
		log: w.Logger.With("delivery", cause.Delivery, "repo", cause.Repo.Owner+"/"+cause.Repo.Name),
	}
}

type causedJob interface {
	store.Job
	Origin() store.Cause
}

func handle[T causedJob](workers *river.Workers, w *Worker, step func(context.Context, *task, T) error) {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[T]) error {
		t := w.newTask(job.JobRow, job.Args.Origin())
		return w.conclude(ctx, t, step(ctx, t, job.Args))
	}))
}

// attempt is a task for a run.
type attempt struct {
	*task
	store.Run
	publisher publish.Publisher
	workings  workings
	// removals wait for workspaces that are deleted while the check is published.
	removals []func() error
}

func (a *attempt) awaitRemovals() {
	for _, wait := range a.removals {
		if err := wait(); err != nil {
			a.log.Warn("a workspace could not be removed", "error", err)
		}
	}
}

func handleRun[T store.Job](workers *river.Workers, w *Worker, runID func(T) string, step func(context.Context, *attempt) error) {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[T]) error {
		run, err := w.Store.Run(ctx, runID(job.Args))
		if run.ID == "" {
			return err
		}
		a := &attempt{task: w.newTask(job.JobRow, run.Cause), Run: run}
		defer a.awaitRemovals()
		defer func() { a.workings.discard() }()
		a.log, a.publisher = a.log.With("run", run.ID, "subject", run.Subject()), a.publisherFor(run)
		if a.publisher.Bot, err = w.GitHub.Bot(ctx); err == nil {
			err = step(ctx, a)
		}
		return w.conclude(ctx, a.task, err)
	}))
}

func (t *task) publisherFor(run store.Run) publish.Publisher {
	publisher := publish.Publisher{Client: t.github.API, Owner: run.Repo.Owner, Repo: run.Repo.Name, Commit: run.HeadSHA, Base: run.BaseRef}
	switch run.Kind {
	case store.KindPull:
		publisher.Pull = run.Pull
	case store.KindBranch:
		publisher.Ref = branchRef(run.BaseRef)
	default:
	}
	return publisher
}

func branchRef(name string) string { return "refs/heads/" + name }

// reload takes up what other jobs have done to the run. One that is deleted counts as finished.
func (w *Worker) reload(ctx context.Context, a *attempt) error {
	run, err := w.Store.Run(ctx, a.ID)
	if run.ID != "" {
		a.Run = run
	} else if err == nil {
		a.Current, a.Finished = false, true
	}
	return err
}
