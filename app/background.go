package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/worker"
	"github.com/mcp-referee/mcp-referee/audit/wait"
)

const expiryInterval = time.Hour

// startBackground runs the periodic tasks of a process that works jobs, until stop is called.
func (a *App) startBackground(runs *worker.Worker) (stop func()) {
	ctx, cancelAll := context.WithCancel(context.Background())
	var tasks sync.WaitGroup
	// Each task has its own goroutine, so that a slow one cannot hold up the heartbeat.
	every := func(interval, firstAfter time.Duration, failure string, task func(context.Context) error) {
		tasks.Go(func() {
			for due := time.Now().Add(firstAfter); wait.For(ctx, time.Until(due)) == nil; {
				due = time.Now().Add(interval)
				timed, cancel := context.WithTimeout(ctx, interval)
				if err := task(timed); err != nil && ctx.Err() == nil {
					a.config.Logger.Warn(failure, "error", err)
				}
				cancel()
			}
		})
	}
	every(queue.HeartbeatInterval, queue.HeartbeatInterval, "the queue could not be tended", func(ctx context.Context) error {
		return a.maintainQueue(ctx, worker.RecoveryInterval)
	})
	every(queue.HeartbeatInterval, 0, "the cache could not be checked for uninstalled repositories", runs.PurgeForgotten)
	every(expiryInterval, 0, "old runs could not be deleted", a.expire)
	if period := a.config.ReinstallEvery; period > 0 {
		every(min(max(period, time.Second), queue.HeartbeatInterval), 0, "a fresh install could not be queued", func(ctx context.Context) error {
			return a.store.QueueReinstall(ctx, period)
		})
	}
	return func() {
		cancelAll()
		tasks.Wait()
		runs.Close()
	}
}

// maintainQueue writes the heartbeat, and queues the recovery of missed deliveries if that is due.
func (a *App) maintainQueue(ctx context.Context, recoveryInterval time.Duration) error {
	return errors.Join(a.queue.Heartbeat(ctx, a.config.Workers), a.queue.QueueRecovery(ctx, recoveryInterval))
}

func (a *App) expire(ctx context.Context) error {
	runs, err := a.store.Expire(ctx, a.config.Retention)
	if runs > 0 {
		a.config.Logger.Info("deleted old runs", "count", runs)
	}
	return err
}

// resumePrevious resumes the jobs of the process that had the data folder before. The folder's lock proves it dead.
func (a *App) resumePrevious(ctx context.Context) error {
	if a.folder == nil {
		return a.queue.RequeueAll(ctx) // SQLite has no other process.
	}
	path := filepath.Join(a.config.DataDir, "process-id")
	if before, err := os.ReadFile(path); err == nil {
		if err := a.queue.RequeueDead(ctx, string(before)); err != nil {
			return err
		}
	}
	return os.WriteFile(path, []byte(a.client.ID()), 0o600)
}
