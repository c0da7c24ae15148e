package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/riverqueue/river"
)

// River's queue is first come, first served. So that installations take turns, each has at most
// as many audits in it as there are workers, and the rest wait in the runs table.

func (s *Store) getInLine(ctx context.Context, tx *sql.Tx, run Run) error {
	if err := exec(ctx, tx, `UPDATE runs SET turn = 'waiting' WHERE id = ? AND is_current`, run.ID); err != nil {
		return err
	}
	return s.admit(ctx, tx, run.Repo.InstallationID)
}

type waitingRun struct {
	id     string
	gentle bool
}

// admit queues as many of an installation's waiting audits as it has room for. A gentle one goes
// only while the installation has no other.
func (s *Store) admit(ctx context.Context, tx *sql.Tx, installationID int64) error {
	workers, err := first(column[int](ctx, tx, `SELECT coalesce(sum(workers), 1) FROM processes`))
	if err != nil {
		return err
	}
	taken, err := first(column[int](ctx, tx, `SELECT count(*) FROM runs WHERE turn = 'taken' AND installation_id = ?`, installationID))
	if err != nil || taken >= workers {
		return err
	}
	next, err := list(ctx, tx, func(w *waitingRun) []any { return []any{&w.id, &w.gentle} },
		`SELECT id, is_gentle FROM runs WHERE turn = 'waiting' AND installation_id = ? ORDER BY is_gentle, kind != 'group', created_at, check_run_id LIMIT ?`,
		installationID, workers-taken)
	for i, run := range next {
		if err != nil || run.gentle && taken+i > 0 {
			break
		}
		var admitted bool
		if admitted, err = changes(ctx, tx, `UPDATE runs SET turn = 'taken' WHERE id = ? AND turn = 'waiting'`, run.id); admitted {
			err = s.enqueue(ctx, tx, AuditJob{RunID: run.id}, nil)
		}
	}
	return err
}

// admitAll takes up the room that new workers have brought.
func (s *Store) admitAll(ctx context.Context) error {
	installations, err := column[int64](ctx, s.db, `SELECT DISTINCT installation_id FROM runs WHERE turn = 'waiting'`)
	for _, id := range installations {
		if err := s.inTx(ctx, installation(id), func(tx *sql.Tx) error { return s.admit(ctx, tx, id) }); err != nil {
			return err
		}
	}
	return err
}

// Enqueue queues jobs behind those that someone is waiting for.
func (s *Store) Enqueue(ctx context.Context, jobs ...Job) error {
	return s.inTx(ctx, unscoped, func(tx *sql.Tx) error { return s.enqueueAll(ctx, tx, jobs, &river.InsertOpts{Priority: nobodyWaits}) })
}

// Watch queues a job in WatchQueue.
func (s *Store) Watch(ctx context.Context, job Job) error {
	return s.inTx(ctx, unscoped, func(tx *sql.Tx) error { return s.enqueue(ctx, tx, job, &river.InsertOpts{Queue: WatchQueue}) })
}

func (s *Store) enqueueAll(ctx context.Context, tx *sql.Tx, jobs []Job, options *river.InsertOpts) error {
	for _, job := range jobs {
		if err := s.enqueue(ctx, tx, job, options); err != nil {
			return err
		}
	}
	return nil
}

const (
	// gentlePace leaves most of GitHub's 500 new things an hour to the pull requests that people wait for.
	gentlePace  = 20 * time.Second
	gentleBurst = 20
)

func paceMark(installationID int64) string {
	return fmt.Sprint("pace of installation ", installationID)
}

// Pace queues an installation's jobs one after another, behind those that it has been given before.
func (s *Store) Pace(ctx context.Context, installationID int64, jobs []Job) error {
	return s.inTx(ctx, installation(installationID), func(tx *sql.Tx) error {
		due, err := mark(ctx, tx, paceMark(installationID))
		if err != nil {
			return err
		}
		present, err := now(ctx, tx)
		if err != nil {
			return err
		}
		if earliest := present.Add(-gentleBurst * gentlePace); due.Before(earliest) {
			due = earliest
		}
		for _, job := range jobs {
			options := &river.InsertOpts{Priority: afterEverything}
			if due = due.Add(gentlePace); due.After(present) {
				options.ScheduledAt = time.Now().Add(due.Sub(present)) // River wants this machine's clock.
			}
			if err := s.enqueue(ctx, tx, job, options); err != nil {
				return err
			}
		}
		return setMark(ctx, tx, paceMark(installationID), due)
	})
}
