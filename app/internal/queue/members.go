package queue

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

const (
	// HeartbeatInterval is how often a process that works jobs must call Heartbeat.
	HeartbeatInterval = 10 * time.Second
	// deadAfter, with one more interval, is how long a dead process keeps its jobs.
	deadAfter = 4 * HeartbeatInterval
)

// resumeJobs makes running jobs available again. River itself would wait out their timeout.
const resumeJobs = `UPDATE river_job SET state = 'available', max_attempts = CASE WHEN attempt < max_attempts THEN max_attempts ELSE attempt + 1 END`

// Heartbeat says that this process lives and how many audits it runs at once, and resumes the jobs of
// those that have stopped saying so. One goroutine calls it.
func (q *Queue) Heartbeat(ctx context.Context, workers int) error {
	// After the database was out of reach, everybody looks dead. The others get an interval to show that they are not.
	// A time that CheckOwnership wrote tells of such a gap too.
	steady, err := db.Value[bool](ctx, q.db.Heartbeat, `SELECT seen_at = ? AND seen_at >= unixepoch() - ? FROM processes WHERE id = ?`,
		q.beatAt, db.Seconds(deadAfter/2), q.client.ID())
	if err != nil {
		return err
	}
	q.beatAt, err = db.Value[int64](ctx, q.db.Heartbeat, `INSERT INTO processes (id, workers, seen_at) VALUES (?, ?, unixepoch())
		ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at RETURNING seen_at`, q.client.ID(), workers)
	if err == nil && steady {
		err = q.dropProcesses(ctx, `seen_at < unixepoch() - ?`, db.Seconds(deadAfter))
	}
	if err != nil {
		return err
	}
	return errors.Join(q.syncClaims(ctx), q.releaseStaleLeases(ctx), q.admitAll(ctx))
}

// RequeueDead resumes the jobs of a process that is known to be dead, without waiting for its silence.
func (q *Queue) RequeueDead(ctx context.Context, processID string) error {
	return q.dropProcesses(ctx, `id = ?`, processID)
}

// RequeueAll resumes every running job. It is for a process that is known to be the only one, before it starts to work.
func (q *Queue) RequeueAll(ctx context.Context) error {
	return errors.Join(db.Exec(ctx, q.db, resumeJobs+` WHERE state = 'running'`), db.Exec(ctx, q.db, `DELETE FROM processes`))
}

const processTable db.Scope = "processes"

// dropProcesses forgets some processes, with their leases, and resumes each job whose process is not known.
func (q *Queue) dropProcesses(ctx context.Context, which string, args ...any) error {
	return q.db.InTx(ctx, processTable, func(tx *sql.Tx) error {
		if err := db.Exec(ctx, tx, `DELETE FROM processes WHERE `+which, args...); err != nil {
			return err
		}
		return q.resume(ctx, tx, q.db.Dialect.JobHolder+` NOT IN (SELECT id FROM processes)`)
	})
}

func (q *Queue) resume(ctx context.Context, tx *sql.Tx, which string, args ...any) error {
	queues, err := db.Column[string](ctx, tx, resumeJobs+q.db.Dialect.RenumberJob+` WHERE state = 'running' AND `+which+` RETURNING queue`, args...)
	if err != nil {
		return err
	}
	return q.wake(ctx, tx, queues...)
}

// syncClaims stops the attempts that this process has lost. It also resumes the jobs that it has
// been given without learning of it, as when a connection breaks before the answer.
func (q *Queue) syncClaims(ctx context.Context) error {
	running := map[claim]context.CancelCauseFunc{}
	for held, stop := range q.claims.Range {
		running[held.(claim)] = stop.(context.CancelCauseFunc)
	}
	given, err := db.List(ctx, q.db, func(c *claim) []any { return []any{&c.job, &c.attempt} },
		`SELECT id, attempt FROM river_job WHERE state = 'running' AND `+q.db.Dialect.JobHolder+` = ?`, q.client.ID())
	if err != nil {
		return err
	}
	for held, stop := range running {
		if !slices.Contains(given, held) {
			stop(ErrJobLost)
		}
	}
	// A job that is about to start, or has just ended, looks the same, but not for two beats.
	before := q.unclaimed
	q.unclaimed = slices.DeleteFunc(given, func(c claim) bool { return running[c] != nil })
	for _, idle := range q.unclaimed {
		if slices.Contains(before, idle) {
			err = errors.Join(err, q.db.InTx(ctx, processTable, func(tx *sql.Tx) error {
				return q.resume(ctx, tx, `id = ? AND attempt = ?`, idle.job, idle.attempt)
			}))
		}
	}
	return err
}

// Leave ends this process's part in the work. What it still holds goes to the others at once, and costs no attempt.
func (q *Queue) Leave(ctx context.Context) error {
	return q.db.InTx(ctx, processTable, func(tx *sql.Tx) error {
		ours := q.db.Dialect.JobHolder + ` = ?`
		if err := db.Exec(ctx, tx, `DELETE FROM processes WHERE id = ?`, q.client.ID()); err != nil {
			return err
		}
		if err := db.Exec(ctx, tx, `UPDATE river_job SET attempt = attempt - 1 WHERE state = 'running' AND `+ours, q.client.ID()); err != nil {
			return err
		}
		if err := q.resume(ctx, tx, ours, q.client.ID()); err != nil {
			return err
		}
		return q.wake(ctx, tx, river.QueueDefault, QuickQueue, WatchQueue)
	})
}
