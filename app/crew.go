package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/app/internal/worker"
)

const expiryInterval = time.Hour

// crew does the periodic work of a process that works jobs.
type crew struct {
	stop    context.CancelFunc
	working sync.WaitGroup
	runs    *worker.Worker
}

func (c *crew) dismiss() {
	c.stop()
	c.working.Wait()
	c.runs.Close()
}

func (a *App) startCrew(runs *worker.Worker) {
	ctx, stop := context.WithCancel(context.Background())
	a.crew = &crew{stop: stop, runs: runs}
	// Each chore has its own goroutine, so that a slow one cannot hold up the heartbeat.
	every := func(interval, firstAfter time.Duration, failure string, chore func(context.Context) error) {
		a.crew.working.Go(func() {
			for due := time.After(firstAfter); ; {
				select {
				case <-ctx.Done():
					return
				case <-due:
					due = time.After(interval)
				}
				timed, cancel := context.WithTimeout(ctx, interval)
				if err := chore(timed); err != nil && ctx.Err() == nil {
					a.config.Logger.Warn(failure, "error", err)
				}
				cancel()
			}
		})
	}
	every(store.BeatInterval, store.BeatInterval, "the queue could not be tended", func(ctx context.Context) error {
		return a.tend(ctx, worker.RecoveryInterval)
	})
	every(store.BeatInterval, 0, "the cache could not be checked for uninstalled repositories", runs.PurgeForgotten)
	every(expiryInterval, 0, "old runs could not be deleted", a.expire)
}

// tend is a write while nothing goes wrong, and now and then a request.
func (a *App) tend(ctx context.Context, recoveryInterval time.Duration) error {
	return errors.Join(a.store.Beat(ctx, a.config.Workers), a.store.QueueRecovery(ctx, recoveryInterval))
}

func (a *App) expire(ctx context.Context) error {
	runs, err := a.store.Expire(ctx, a.config.Retention)
	if runs > 0 {
		a.config.Logger.Info("deleted old runs", "count", runs)
	}
	return err
}

// succeed resumes the jobs of the process that had the data folder before. The folder's lock proves it dead.
func (a *App) succeed(ctx context.Context) error {
	if a.folder == nil {
		return nil // On SQLite, opening the store has done it.
	}
	path := filepath.Join(a.config.DataDir, "process-id")
	if before, err := os.ReadFile(path); err == nil {
		if err := a.store.Bury(ctx, string(before)); err != nil {
			return err
		}
	}
	return os.WriteFile(path, []byte(a.queue.ID()), 0o600)
}
