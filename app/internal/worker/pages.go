package worker

import (
	"context"
	"errors"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/pages"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
)

// linkPage gives the attempt's publisher the address of the run's page. keyOf finds or makes its
// key. Nothing would link to the page of a baseline, or without a public URL, so those have none.
func (w *Worker) linkPage(ctx context.Context, a *attempt, keyOf func(ctx context.Context, runID string) (string, error)) error {
	if w.PublicURL == "" || a.Kind == store.KindBranch {
		return nil
	}
	key, err := keyOf(ctx, a.ID)
	a.publisher.PageURL = pages.RunURL(w.PublicURL, key)
	return err
}

// updatePage stores what change makes of the run's record, unless there is no record before or after.
func (w *Worker) updatePage(ctx context.Context, a *attempt, change func(record []byte) (store.Page, error)) error {
	stored, err := w.Store.PagePart(ctx, a.ID, store.PartRecord)
	if len(stored) == 0 {
		return err
	}
	page, err := change(stored)
	if err != nil || page.Record == nil {
		return err
	}
	return w.Store.AddFixes(ctx, a.ID, page)
}

// noteProfile spares a busy repository a write for each push.
func (w *Worker) noteProfile(ctx context.Context, seen gh.Profile) error {
	const worthRenewing = 10 * time.Minute
	known, err := w.Store.Profile(ctx, seen.ID)
	if err != nil || seen.ID == 0 || known.Agrees(seen) && seen.AsOf.Sub(known.AsOf) < worthRenewing {
		return err
	}
	return w.Store.SetProfile(ctx, seen)
}

// profile believes GitHub and not the event, which may be late. But an event that says private is
// believed while GitHub gives no answer.
func (w *Worker) profile(ctx context.Context, t *task, args store.ProfileJob) error {
	known, err := w.Store.Profile(ctx, args.Repo.ID)
	if known.ID == 0 {
		return err
	}
	seen, err := w.GitHub.Profile(ctx, args.Repo)
	if seen.ID == 0 {
		if known.Public = false; args.Told != nil && !args.Told.Public {
			err = errors.Join(err, w.Store.SetProfile(ctx, known))
		}
		return err
	}
	if err := w.Store.SetProfile(ctx, seen); err != nil || args.Told == nil || args.Told.Agrees(seen) {
		return err
	}
	return w.lookAgain(ctx, t, args)
}
