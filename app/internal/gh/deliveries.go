package gh

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-github/v66/github"
)

// Missed is a delivery that has not reached the App.
type Missed struct {
	ID          int64
	GUID, Event string
}

// MissedSince lists the deliveries tried since then that never got through, oldest first, and
// gives the time of the last try by GitHub's clock.
func (a *App) MissedSince(ctx context.Context, since time.Time) (missed []Missed, latest time.Time, err error) {
	tries, err := a.deliveriesSince(ctx, since)
	settled := map[string]bool{}
	for _, try := range tries {
		latest = later(latest, try.GetDeliveredAt().Time)
		// What the App refused as malformed or too large it would refuse again.
		if status := try.GetStatusCode(); status/100 == 2 || status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge {
			settled[try.GetGUID()] = true
		}
	}
	for _, try := range slices.Backward(tries) {
		if !settled[try.GetGUID()] {
			settled[try.GetGUID()] = true
			missed = append(missed, Missed{try.GetID(), try.GetGUID(), try.GetEvent()})
		}
	}
	return missed, later(latest, since), err
}

// deliveriesSince lists every try, since GitHub's filter for failures leaves out those that got no answer.
func (a *App) deliveriesSince(ctx context.Context, since time.Time) (tries []*github.HookDelivery, err error) {
	apps := a.client(a.appsTransport()).Apps
	for options := (github.ListCursorOptions{PerPage: 100}); ; {
		page, response, err := apps.ListHookDeliveries(ctx, &options)
		if err != nil {
			return nil, err
		}
		for _, try := range page {
			if try.GetDeliveredAt().Before(since) {
				return tries, nil
			}
			tries = append(tries, try)
		}
		if options.Cursor = response.Cursor; options.Cursor == "" {
			return tries, nil
		}
	}
}

// Redeliver asks GitHub to send a delivery again.
func (a *App) Redeliver(ctx context.Context, id int64) error {
	_, _, err := a.client(a.appsTransport()).Apps.RedeliverHookDelivery(ctx, id)
	if _, accepted := errors.AsType[*github.AcceptedError](err); accepted {
		return nil
	}
	return err
}
