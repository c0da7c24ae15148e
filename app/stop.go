package app

import (
	"context"
	"errors"
	"time"
)

// stopTimeout bounds how long Close waits for requests and for cancelled jobs to clean up.
const stopTimeout = 20 * time.Second

// Idle blocks until the App has no work left, or ctx ends. Suggestions follow a completed check.
func (a *App) Idle(ctx context.Context) error {
	const poll = 50 * time.Millisecond
	for ticks := time.Tick(poll); ; <-ticks {
		if busy, err := a.store.Busy(ctx); !busy {
			return err
		}
	}
}

// Close stops the App. Running audits are cancelled, and resume at the next start.
func (a *App) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	a.stopTending()
	a.tending.Wait()
	return errors.Join(a.server.Shutdown(ctx), a.queue.StopAndCancel(ctx), a.store.Close())
}
