package queue

import (
	"context"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// Backlog is the state of one queue.
type Backlog struct {
	Name string
	// Waiting jobs could run now, and Deferred ones wait for their time.
	Waiting, Running, Deferred int
	// Age is how long the oldest has waited, of those that could run now.
	Age time.Duration
}

// Backlogs gives the state of each queue. Audits that wait for their installation's turn count as waiting.
func (q *Queue) Backlogs(ctx context.Context) (all []Backlog, err error) {
	for _, queue := range []string{river.QueueDefault, QuickQueue, WatchQueue} {
		backlog, err := q.backlog(ctx, queue)
		if err != nil {
			return nil, err
		}
		all = append(all, backlog)
	}
	// A background run is meant to wait, so its age is no sign of trouble.
	type line struct{ length, age int64 }
	waiting, err := db.First(db.List(ctx, q.db, func(l *line) []any { return []any{&l.length, &l.age} },
		`SELECT count(*), coalesce(unixepoch() - min(CASE WHEN NOT is_gentle THEN created_at END), 0) FROM runs WHERE turn = 'waiting'`))
	audits := &all[0]
	audits.Name, audits.Waiting, audits.Age = "audits", audits.Waiting+int(waiting.length), max(audits.Age, time.Duration(waiting.age)*time.Second)
	return all, err
}

func (q *Queue) backlog(ctx context.Context, queue string) (Backlog, error) {
	backlog, err := db.First(db.List(ctx, q.db, func(b *Backlog) []any { return []any{&b.Waiting, &b.Running, &b.Deferred} },
		`SELECT count(*) FILTER (WHERE state = 'available'), count(*) FILTER (WHERE state = 'running'), count(*) FILTER (WHERE state IN ('scheduled', 'retryable'))
		FROM river_job WHERE state IN ('available', 'running', 'scheduled', 'retryable') AND queue = ?`, queue))
	if backlog.Name = queue; err != nil || backlog.Waiting == 0 {
		return backlog, err
	}
	oldest, err := q.client.JobList(ctx, river.NewJobListParams().Queues(queue).States(rivertype.JobStateAvailable).
		Priorities(interactivePriority, backgroundPriority, lowestPriority).
		OrderBy(river.JobListOrderByScheduledAt, river.SortOrderAsc).First(1))
	if err != nil || len(oldest.Jobs) == 0 {
		return backlog, err
	}
	present, err := db.Now(ctx, q.db)
	backlog.Age = max(0, present.Sub(oldest.Jobs[0].ScheduledAt))
	return backlog, err
}

// Busy reports whether any job is left, other than those that only keep watch.
func (q *Queue) Busy(ctx context.Context) (bool, error) {
	return db.Value[bool](ctx, q.db,
		`SELECT TRUE FROM river_job WHERE state IN ('available', 'running', 'retryable', 'scheduled') AND queue != ? LIMIT 1`, WatchQueue)
}

// Crowded reports whether a job waits for a worker, which one of IdlePriority should then give up.
func (q *Queue) Crowded(ctx context.Context) (bool, error) {
	return db.Value[bool](ctx, q.db, `SELECT TRUE FROM river_job WHERE state = 'available' AND queue = ? AND priority < ?
		AND (SELECT count(*) FROM river_job WHERE state = 'running' AND queue = ?) >= (SELECT sum(workers) FROM processes) LIMIT 1`,
		river.QueueDefault, IdlePriority, river.QueueDefault)
}
