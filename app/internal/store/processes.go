package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

const (
	// BeatInterval is how often a process that works jobs must call Beat.
	BeatInterval = 10 * time.Second
	// deadAfter, with one more interval, is how long a dead process keeps its jobs.
	deadAfter = 4 * BeatInterval
)

// resumeJobs makes running jobs available again. River itself would wait out their timeout.
const resumeJobs = `UPDATE river_job SET state = 'available',
	max_attempts = CASE WHEN attempt < max_attempts THEN max_attempts ELSE attempt + 1 END WHERE state = 'running'`

// Beat says that this process lives and how many audits it runs at once, and resumes the jobs of
// those that have stopped saying so.
func (s *Store) Beat(ctx context.Context, workers int) error {
	return s.inTx(ctx, "processes", func(tx *sql.Tx) error {
		now := time.Now()
		err := exec(ctx, tx, `INSERT INTO processes (id, workers, seen_at) VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at`,
			s.queue.ID(), workers, now.Unix())
		if err != nil {
			return err
		}
		dead, err := column[string](ctx, tx, `DELETE FROM processes WHERE seen_at < ? RETURNING id`, now.Add(-deadAfter).Unix())
		if err == nil && len(dead) > 0 {
			err = s.rescue(ctx, tx, dead)
		}
		if err != nil {
			return err
		}
		return s.admitAll(ctx, tx)
	})
}

func (s *Store) rescue(ctx context.Context, tx *sql.Tx, dead []string) error {
	const mostRunning = 10_000
	running, err := s.queue.JobListTx(ctx, tx, river.NewJobListParams().States(rivertype.JobStateRunning).First(mostRunning))
	if err != nil {
		return err
	}
	for _, job := range running.Jobs {
		if by := job.AttemptedBy; len(by) > 0 && slices.Contains(dead, by[len(by)-1]) {
			if err := exec(ctx, tx, resumeJobs+` AND id = ?`, job.ID); err != nil {
				return err
			}
		}
	}
	return nil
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

// Lease takes a named lock, unless some job of any process has it. It lasts until Release, or
// until this process dies.
func (s *Store) Lease(ctx context.Context, name string) (taken bool, err error) {
	return changes(ctx, s.db, `INSERT INTO leases (name, process_id) VALUES (?, ?) ON CONFLICT DO NOTHING`, name, s.queue.ID())
}

// Release gives a lease back.
func (s *Store) Release(ctx context.Context, name string) error {
	return exec(ctx, s.db, `DELETE FROM leases WHERE name = ? AND process_id = ?`, name, s.queue.ID())
}

// Busy reports whether any job is left, other than those that only keep watch.
func (s *Store) Busy(ctx context.Context) (bool, error) {
	return first(column[bool](ctx, s.db,
		`SELECT TRUE FROM river_job WHERE state IN ('available', 'running', 'retryable', 'scheduled') AND queue != ? LIMIT 1`, WatchQueue))
}
