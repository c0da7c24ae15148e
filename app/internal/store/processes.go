package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"
)

const (
	// BeatInterval is how often a process that works jobs must call Beat.
	BeatInterval = 10 * time.Second
	// deadAfter, with one more interval, is how long a dead process keeps its jobs.
	deadAfter = 4 * BeatInterval
)

// resumeJobs makes running jobs available again. River itself would wait out their timeout.
const resumeJobs = `UPDATE river_job SET state = 'available', max_attempts = CASE WHEN attempt < max_attempts THEN max_attempts ELSE attempt + 1 END`

// Beat says that this process lives and how many audits it runs at once, and resumes the jobs of
// those that have stopped saying so. One goroutine calls it.
func (s *Store) Beat(ctx context.Context, workers int) error {
	// After the database was out of reach, everybody looks dead. The others get an interval to show that they are not.
	// A time that Vouch wrote tells of such a gap too.
	steady, err := first(column[bool](ctx, s.pulse, `SELECT seen_at = ? AND seen_at >= unixepoch() - ? FROM processes WHERE id = ?`,
		s.beatAt, seconds(deadAfter/2), s.queue.ID()))
	if err != nil {
		return err
	}
	s.beatAt, err = first(column[int64](ctx, s.pulse, `INSERT INTO processes (id, workers, seen_at) VALUES (?, ?, unixepoch())
		ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at RETURNING seen_at`, s.queue.ID(), workers))
	if err == nil && steady {
		err = s.bury(ctx, `seen_at < unixepoch() - ?`, seconds(deadAfter))
	}
	if err != nil {
		return err
	}
	return errors.Join(s.squareClaims(ctx), s.releaseStrays(ctx), s.admitAll(ctx))
}

// Bury resumes the jobs of a process that is known to be dead, without waiting for its silence.
func (s *Store) Bury(ctx context.Context, processID string) error {
	return s.bury(ctx, `id = ?`, processID)
}

const processTable scope = "processes"

// bury forgets some processes, with their leases, and resumes each job whose process is not known.
func (s *Store) bury(ctx context.Context, which string, args ...any) error {
	return s.inTx(ctx, processTable, func(tx *sql.Tx) error {
		if err := exec(ctx, tx, `DELETE FROM processes WHERE `+which, args...); err != nil {
			return err
		}
		return s.resume(ctx, tx, s.engine.dialect().jobHolder+` NOT IN (SELECT id FROM processes)`)
	})
}

func (s *Store) resume(ctx context.Context, tx *sql.Tx, which string, args ...any) error {
	queues, err := column[string](ctx, tx, resumeJobs+s.engine.dialect().renumberJob+` WHERE state = 'running' AND `+which+` RETURNING queue`, args...)
	if err != nil {
		return err
	}
	return s.wake(ctx, tx, queues...)
}

// squareClaims stops the attempts that this process has lost. It also resumes the jobs that it has
// been given without learning of it, as when a connection breaks before the answer.
func (s *Store) squareClaims(ctx context.Context) error {
	running := s.claims.snapshot()
	given, err := list(ctx, s.db, func(c *claim) []any { return []any{&c.job, &c.attempt} },
		`SELECT id, attempt FROM river_job WHERE state = 'running' AND `+s.engine.dialect().jobHolder+` = ?`, s.queue.ID())
	if err != nil {
		return err
	}
	for held, stop := range running {
		if !slices.Contains(given, held) {
			stop(ErrJobLost)
		}
	}
	// A job that is about to start, or has just ended, looks the same, but not for two beats.
	before := s.unclaimed
	s.unclaimed = slices.DeleteFunc(given, func(c claim) bool { return running[c] != nil })
	for _, idle := range s.unclaimed {
		if slices.Contains(before, idle) {
			err = errors.Join(err, s.inTx(ctx, processTable, func(tx *sql.Tx) error {
				return s.resume(ctx, tx, `id = ? AND attempt = ?`, idle.job, idle.attempt)
			}))
		}
	}
	return err
}

// Leave ends this process's part in the work. What it still holds goes to the others at once, and costs no attempt.
func (s *Store) Leave(ctx context.Context) error {
	return s.inTx(ctx, processTable, func(tx *sql.Tx) error {
		ours := s.engine.dialect().jobHolder + ` = ?`
		if err := exec(ctx, tx, `DELETE FROM processes WHERE id = ?`, s.queue.ID()); err != nil {
			return err
		}
		if err := exec(ctx, tx, `UPDATE river_job SET attempt = attempt - 1 WHERE state = 'running' AND `+ours, s.queue.ID()); err != nil {
			return err
		}
		if err := s.resume(ctx, tx, ours, s.queue.ID()); err != nil {
			return err
		}
		return s.wake(ctx, tx, river.QueueDefault, QuickQueue, WatchQueue)
	})
}

// ResumeAbandoned gives a new job to each unfinished run whose own has used up its attempts.
// Otherwise its check would never end, and it would hold one of its installation's turns for good.
func (s *Store) ResumeAbandoned(ctx context.Context) error {
	return s.inTx(ctx, "abandoned runs", func(tx *sql.Tx) error {
		runs, err := selectRuns(ctx, tx, `finished_at IS NULL AND turn != 'waiting' AND id NOT IN (
			SELECT args ->> 'run_id' FROM river_job WHERE kind IN (?, ?, ?) AND finalized_at IS NULL)`,
			OpenJob{}.Kind(), AuditJob{}.Kind(), CancelJob{}.Kind())
		if err != nil {
			return err
		}
		var jobs []Job
		for _, run := range runs {
			if run.CheckRunID == 0 && run.Kind != KindBranch {
				jobs = append(jobs, OpenJob{RunID: run.ID})
			} else {
				jobs = append(jobs, AuditJob{RunID: run.ID})
			}
		}
		return s.enqueueAll(ctx, tx, jobs, nil)
	})
}

// Busy reports whether any job is left, other than those that only keep watch.
func (s *Store) Busy(ctx context.Context) (bool, error) {
	return first(column[bool](ctx, s.db,
		`SELECT TRUE FROM river_job WHERE state IN ('available', 'running', 'retryable', 'scheduled') AND queue != ? LIMIT 1`, WatchQueue))
}
