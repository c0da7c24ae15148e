package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/checks/ghapi"
)

const (
	// RecoveryInterval is how often GitHub is asked for deliveries that failed. That is one request while none has.
	RecoveryInterval = time.Minute
	// listingDelay is how long a try may take to appear in GitHub's list.
	listingDelay = 2 * time.Minute
	// maxRedeliveries bounds one pass, for a webhook that stays out of GitHub's reach.
	maxRedeliveries = 100
)

// recoverDeliveries has GitHub repeat what did not arrive, which it never does by itself. A repeat
// that fails is a new try in its list, and so is found by the next pass.
func (w *Worker) recoverDeliveries(ctx context.Context, t *task) error {
	until, err := w.Store.RecoveredUntil(ctx)
	if err != nil {
		return err
	}
	missed, latest, err := w.GitHub.MissedSince(ctx, until.Add(-listingDelay))
	if err != nil {
		return err
	}
	asked, failed := 0, error(nil)
	for _, delivery := range missed {
		received, err := w.Store.Received(ctx, delivery.GUID)
		if err != nil {
			return err
		}
		if received || !slices.Contains(w.Events, delivery.Event) {
			continue
		}
		err = w.GitHub.Redeliver(ctx, delivery.ID)
		t.log.Debug("asked GitHub to repeat a delivery", "delivery", delivery.GUID, "event", delivery.Event, "error", err)
		if _, limited := gh.RetryAfter(err); limited {
			return err
		}
		if tooOld := ghapi.Status(err)/100 == 4; !tooOld {
			asked, failed = asked+1, errors.Join(failed, err)
		}
		if asked == maxRedeliveries {
			break
		}
	}
	if asked == 0 {
		if latest.After(until) {
			return w.Store.SetRecoveredUntil(ctx, latest)
		}
		return nil
	}
	t.log.Info("asked GitHub to repeat deliveries", "count", asked, "failure", failed)
	if age := t.age(); age < RecoveryInterval/2 {
		return river.JobSnooze(max(age, time.Second))
	}
	return nil
}
