// Package queue coordinates the processes that work jobs, on top of River: which process has a job
// (claims), which job has a subject (leases), whose audit is next (turns), and who is alive (members).
// All of it is in the database, and a job is added in the transaction that calls for it.
package queue

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// Queue is one process's view of the job queue.
type Queue struct {
	db     *db.DB
	client *Client
	driver riverdriver.Driver[*sql.Tx]
	claims claims
	// beatAt is the time that the last heartbeat wrote.
	beatAt int64
	// unclaimed are the jobs that this process had at the last heartbeat, and was not working.
	unclaimed []claim
}

// Client is River's client, which works the jobs once it is started.
type Client = river.Client[*sql.Tx]

// New gives the queue in a database.
func New(database *db.DB) *Queue { return &Queue{db: database} }

// Connect makes the queue's client. It comes before any call that adds a job or names this process.
func (q *Queue) Connect(config *river.Config) (_ *Client, err error) {
	q.driver = q.db.Driver()
	q.client, err = river.NewClient(q.driver, config)
	return q.client, err
}

// Add queues jobs as part of a transaction.
func (q *Queue) Add(ctx context.Context, tx *sql.Tx, jobs ...Job) error {
	return q.enqueueAll(ctx, tx, jobs, nil)
}

// Enqueue queues jobs behind those that someone is waiting for.
func (q *Queue) Enqueue(ctx context.Context, jobs ...Job) error {
	return q.db.InTx(ctx, db.Unscoped, func(tx *sql.Tx) error {
		return q.enqueueAll(ctx, tx, jobs, &river.InsertOpts{Priority: backgroundPriority})
	})
}

// Watch queues a job in WatchQueue.
func (q *Queue) Watch(ctx context.Context, job Job) error {
	return q.db.InTx(ctx, db.Unscoped, func(tx *sql.Tx) error { return q.enqueue(ctx, tx, job, &river.InsertOpts{Queue: WatchQueue}) })
}

func (q *Queue) enqueueAll(ctx context.Context, tx *sql.Tx, jobs []Job, options *river.InsertOpts) error {
	for _, job := range jobs {
		if err := q.enqueue(ctx, tx, job, options); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) enqueue(ctx context.Context, tx *sql.Tx, job Job, options *river.InsertOpts) error {
	inserted, err := q.client.InsertTx(ctx, tx, job, options)
	if err != nil {
		return err
	}
	if err := q.db.Restamp(ctx, tx, inserted.Job.ID); err != nil {
		return err
	}
	return q.wake(ctx, tx, inserted.Job.Queue)
}

// wake has every process look into some queues. River does that too, but not for a job that is resumed or closely follows another.
func (q *Queue) wake(ctx context.Context, tx *sql.Tx, queues ...string) error {
	notices := riverdriver.NotifyManyParams{Topic: "river_insert"}
	for _, queue := range slices.Compact(slices.Sorted(slices.Values(queues))) {
		notices.Payload = append(notices.Payload, fmt.Sprintf(`{"queue": %q}`, queue))
	}
	if len(notices.Payload) == 0 {
		return nil
	}
	return q.driver.UnwrapExecutor(tx).NotifyMany(ctx, &notices)
}
