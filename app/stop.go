package app

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Close takes at most the drain and these three.
const (
	// cleanupTimeout is for cancelled jobs to remove their sandboxes.
	cleanupTimeout = 10 * time.Second
	leaveTimeout   = 3 * time.Second
	// requestsTimeout is for the requests that are being answered.
	requestsTimeout = 7 * time.Second
)

// Idle blocks until the App has no work left, or ctx ends. Suggestions follow a completed check.
func (a *App) Idle(ctx context.Context) error {
	const poll = 50 * time.Millisecond
	for ticks := time.Tick(poll); ; <-ticks {
		if busy, err := a.queue.Busy(ctx); !busy {
			return err
		}
	}
}

// Close stops the App. It is at once not ready and takes no more jobs. Those that are running get
// Config.DrainTimeout, and then go back to the queue. Until then it still stores webhooks.
func (a *App) Close() error {
	a.closing.Store(true)
	drained := a.drain()
	ctx, cancel := context.WithTimeout(context.Background(), requestsTimeout)
	defer cancel()
	if a.server.Shutdown(ctx) != nil {
		a.config.Logger.Warn("some requests were cut off")
		_ = a.server.Close()
	}
	return errors.Join(drained, a.closeDatabase())
}

func (a *App) drain() error {
	a.queueChange.Lock()
	defer a.queueChange.Unlock()
	if a.stopBackground == nil {
		return nil
	}
	a.config.Logger.Info("draining", "timeout", a.config.DrainTimeout)
	ctx, cancel := context.WithTimeout(context.Background(), max(a.config.DrainTimeout, 0)+cleanupTimeout)
	defer cancel()
	stop := a.client.Stop // It cancels the jobs after the queue's SoftStopTimeout.
	if a.config.DrainTimeout <= 0 {
		stop = a.client.StopAndCancel
	}
	if err := stop(ctx); err != nil {
		a.config.Logger.Warn("some jobs did not stop in time", "error", err)
	}
	// The heartbeat had to go on until now, or others would have taken the draining jobs.
	a.stopBackground()
	a.stopBackground = nil

	ctx, cancel = context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	if err := a.queue.Leave(ctx); err != nil {
		return fmt.Errorf("handing jobs back, which others will now take within a minute: %w", err)
	}
	return nil
}
