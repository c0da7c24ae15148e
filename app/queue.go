package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/app/internal/worker"
	"github.com/mcp-referee/mcp-referee/audit/scan"
)

const (
	quickWorkers = 16
	watchWorkers = 4
	// fetchCooldown is short, since a push goes through three jobs in a row.
	fetchCooldown = 10 * time.Millisecond
	// A new job wakes its queue. Polling, which is most of what an idle App does, only finds those that were put off.
	retryPoll = 3 * time.Second
	watchPoll = 5 * time.Second
	// jobRetention is short, since jobs name repositories that the App may have been told to forget.
	jobRetention = 10 * time.Minute
)

func (a *App) openStore(ctx context.Context) (err error) {
	if a.config.DatabaseURL != "" {
		a.store, err = store.OpenPostgres(ctx, a.config.DatabaseURL)
	} else {
		a.store, err = store.Open(ctx, a.config.DataDir)
	}
	return err
}

func (a *App) startQueue(ctx context.Context, github *gh.App) error {
	// Whatever is there was left by a process that died.
	scratch, err := filepath.Abs(filepath.Join(a.config.DataDir, "checkouts"))
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	if err := a.config.Sandbox.Sweep(); err != nil {
		a.config.Logger.Warn("some old sandboxes could not be removed", "error", err)
	}

	cache, err := scan.OpenCache(filepath.Join(a.config.DataDir, "cache"), a.config.CacheBytes)
	if err != nil {
		return err
	}

	runs := &worker.Worker{
		Store: a.store, GitHub: github, Sandbox: a.config.Sandbox, Cache: cache, ScratchDir: scratch,
		StageTimeout: a.config.StageTimeout, ForkDockerfiles: a.config.ForkDockerfiles, Model: a.config.Model, Logger: a.config.Logger,
		Events: slices.Collect(maps.Keys(events)), Metrics: a.metrics,
	}
	a.config.Workers = cmp.Or(a.config.Workers, max(1, runtime.NumCPU()/2))
	a.queue, err = a.store.NewQueue(&river.Config{
		Workers: runs.Workers(), MaxAttempts: worker.MaxAttempts, JobTimeout: worker.JobTimeout, RetryPolicy: worker.Backoff{},
		RescueStuckJobsAfter: 2 * worker.JobTimeout, FetchCooldown: fetchCooldown, FetchPollInterval: retryPoll,
		CompletedJobRetentionPeriod: jobRetention, DiscardedJobRetentionPeriod: jobRetention,
		Queues: map[string]river.QueueConfig{
			river.QueueDefault: {MaxWorkers: a.config.Workers},
			store.QuickQueue:   {MaxWorkers: quickWorkers},
			store.WatchQueue:   {MaxWorkers: watchWorkers, FetchPollInterval: watchPoll},
		},
		Logger: slog.New(warningsOnly{a.config.Logger.Handler()}),
	})
	if err != nil {
		return err
	}
	if err := errors.Join(a.store.ResumeAbandoned(ctx), a.tend(ctx, 0)); err != nil {
		return err
	}
	if err := a.queue.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	a.tending.Go(a.keepTending)
	return nil
}

// tend is all the periodic work. While nothing goes wrong it is a write, and now and then a request.
func (a *App) tend(ctx context.Context, recoveryInterval time.Duration) error {
	return errors.Join(a.store.Beat(ctx, a.config.Workers), a.store.QueueRecovery(ctx, recoveryInterval))
}

func (a *App) keepTending() {
	for ticks := time.Tick(store.BeatInterval); ; {
		select {
		case <-a.closing:
			return
		case <-ticks:
		}
		if err := a.tend(context.Background(), worker.RecoveryInterval); err != nil {
			a.config.Logger.Warn("the queue could not be tended", "error", err)
		}
	}
}

// warningsOnly keeps River's routine lines out of the log.
type warningsOnly struct{ slog.Handler }

func (w warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
