package queue

import (
	"context"
	"database/sql"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

const recoveryRunMark = "recovery queued"

// QueueRecovery queues a RecoverJob, unless some process has within the interval.
func (q *Queue) QueueRecovery(ctx context.Context, interval time.Duration) error {
	return q.db.InTx(ctx, db.Unscoped, func(tx *sql.Tx) error {
		due, err := db.Changed(ctx, tx, `INSERT INTO marks (name, marked_at) VALUES (?, unixepoch())
			ON CONFLICT (name) DO UPDATE SET marked_at = excluded.marked_at WHERE abs(excluded.marked_at - marks.marked_at) >= ?`, recoveryRunMark, db.Seconds(interval))
		if !due {
			return err
		}
		return q.Add(ctx, tx, RecoverJob{})
	})
}

// ResumeAbandoned gives a new job to each unfinished run whose own has used up its attempts.
// Otherwise its check would never end, and it would hold one of its installation's turns for good.
func (q *Queue) ResumeAbandoned(ctx context.Context) error {
	type abandoned struct {
		id         string
		lacksCheck bool
	}
	return q.db.InTx(ctx, "abandoned runs", func(tx *sql.Tx) error {
		runs, err := db.List(ctx, tx, func(r *abandoned) []any { return []any{&r.id, &r.lacksCheck} },
			`SELECT id, check_run_id = 0 AND kind != 'branch' FROM runs WHERE finished_at IS NULL AND turn != 'waiting' AND id NOT IN (
				SELECT args ->> 'run_id' FROM river_job WHERE kind IN (?, ?, ?) AND finalized_at IS NULL) ORDER BY created_at, id`,
			OpenJob{}.Kind(), AuditJob{}.Kind(), CancelJob{}.Kind())
		if err != nil {
			return err
		}
		var jobs []Job
		for _, run := range runs {
			if run.lacksCheck {
				jobs = append(jobs, OpenJob{RunID: run.id})
			} else {
				jobs = append(jobs, AuditJob{RunID: run.id})
			}
		}
		return q.Add(ctx, tx, jobs...)
	})
}
