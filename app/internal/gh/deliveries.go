package gh

import (
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-github/v66/github"
)

// Try is one attempt of GitHub's at a delivery.
type Try struct {
	ID          int64
	GUID, Event string
	At          time.Time
	// Status is the App's answer, or 0. Outcome is GitHub's own words.
	Status  int
	Outcome string
}

// RecentTries gives up to a hundred of the last attempts, newest first.
func (a *App) RecentTries(ctx context.Context) ([]Try, error) { return a.tries(ctx, time.Time{}, 100) }

// tries lists failures and successes alike, since GitHub's filter for failures leaves out those that got no answer.
func (a *App) tries(ctx context.Context, since time.Time, most int) (tries []Try, err error) {
	for options := (github.ListCursorOptions{PerPage: 100}); ; {
		page, response, err := a.asApp(0).Apps.ListHookDeliveries(ctx, &options)
		if err != nil {
			return nil, err
		}
		for _, listed := range page {
			try := Try{listed.GetID(), listed.GetGUID(), listed.GetEvent(), listed.GetDeliveredAt().Time, listed.GetStatusCode(), listed.GetStatus()}
			if try.At.Before(since) {
				return tries, nil
			}
			if tries = append(tries, try); len(tries) == most {
				return tries, nil
			}
		}
		if options.Cursor = response.Cursor; options.Cursor == "" {
			return tries, nil
		}
	}
}

// MissedSince gives a try of each delivery since then that never got through, oldest first, and
// the time of the last try by GitHub's clock.
func (a *App) MissedSince(ctx context.Context, since time.Time) (missed []Try, latest time.Time, err error) {
	tries, err := a.tries(ctx, since, math.MaxInt)
	settled := map[string]bool{}
	for _, try := range tries {
		latest = later(latest, try.At)
		// What the App refused as malformed or too large it would refuse again.
		if try.Status/100 == 2 || try.Status == http.StatusBadRequest || try.Status == http.StatusRequestEntityTooLarge {
			settled[try.GUID] = true
		}
	}
	for _, try := range slices.Backward(tries) {
		if !settled[try.GUID] {
			settled[try.GUID], missed = true, append(missed, try)
		}
	}
	return missed, later(latest, since), err
}

// Redeliver asks GitHub to send a delivery again.
func (a *App) Redeliver(ctx context.Context, id int64) error {
	_, _, err := a.asApp(0).Apps.RedeliverHookDelivery(ctx, id)
	if _, accepted := errors.AsType[*github.AcceptedError](err); accepted {
		return nil
	}
	return err
}
