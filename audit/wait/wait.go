// Package wait has the sleep that a context can cut short.
package wait

import (
	"context"
	"time"
)

// For sleeps until the time has passed or the context has ended, and gives the context's error.
func For(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err()
}
