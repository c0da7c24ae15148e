package gh

import (
	"context"
	"errors"
	"iter"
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

func (a *App) deliveriesSince(ctx context.Context, since time.Time) (tries []*github.HookDelivery, err error) {
	for try, err := range a.deliveries(ctx) {
		if err != nil {
			return nil, err
		}
		if try.GetDeliveredAt().Before(since) {
			break
		}
		tries = append(tries, try)
	}
	return tries, nil
}

// deliveries lists every try, newest first, since GitHub's filter for failures leaves out those that got no answer.
func (a *App) deliveries(ctx context.Context) iter.Seq2[*github.HookDelivery, error] {
	return func(yield func(*github.HookDelivery, error) bool) {
		apps := a.client(a.appsTransport()).Apps
		for options := (github.ListCursorOptions{PerPage: 100}); ; {
			page, response, err := apps.ListHookDeliveries(ctx, &options)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, try := range page {
				if !yield(try, nil) {
					return
				}
			}
			if options.Cursor = response.Cursor; options.Cursor == "" {
				return
			}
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

// Try is one attempt of GitHub's at a delivery.
type Try struct {
	GUID, Event string
	At          time.Time
	// Status is the App's answer, or 0. Outcome is GitHub's own words.
	Status  int
	Outcome string
}

// RecentTries gives up to a hundred of the last attempts, newest first.
func (a *App) RecentTries(ctx context.Context) (tries []Try, err error) {
	const most = 100
	for try, err := range a.deliveries(ctx) {
		if err != nil {
			return nil, err
		}
		if tries = append(tries, Try{try.GetGUID(), try.GetEvent(), try.GetDeliveredAt().Time, try.GetStatusCode(), try.GetStatus()}); len(tries) == most {
			break
		}
	}
	return tries, nil
}
