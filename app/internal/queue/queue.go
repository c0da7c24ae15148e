// Package queue coordinates the processes that work jobs, on top of River: which process has a job
// (claims), which job has a subject (leases), whose audit is next (turns), and who is alive (members).
// All of it is in the database, and a job is added in the transaction that calls for it.
package queue

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// Queue is one process's view of the job queue.
type Queue struct {
	db     *db.DB
	client *Client
	// claims has, for each claim that is being worked in this process, the context.CancelCauseFunc that stops it.
	claims sync.Map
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
	q.client, err = river.NewClient(q.db.Driver, config)
	return q.client, err
}

// Add queues jobs as part of a transaction.
func (q *Queue) Add(ctx context.Context, tx *sql.Tx, jobs ...Job) error {
	return q.enqueue(ctx, tx, nil, jobs...)
}

// Enqueue queues jobs behind those that someone is waiting for.
func (q *Queue) Enqueue(ctx context.Context, jobs ...Job) error {
	return q.db.InTx(ctx, db.Unscoped, func(tx *sql.Tx) error {
		return q.enqueue(ctx, tx, &river.InsertOpts{Priority: backgroundPriority}, jobs...)
	})
}

// EnqueueIdle queues a job behind all others.
func (q *Queue) EnqueueIdle(ctx context.Context, job Job) error {
	return q.db.InTx(ctx, db.Unscoped, func(tx *sql.Tx) error { return q.enqueue(ctx, tx, &river.InsertOpts{Priority: IdlePriority}, job) })
}

// Watch queues a job in WatchQueue.
func (q *Queue) Watch(ctx context.Context, job Job) error {
	return q.db.InTx(ctx, db.Unscoped, func(tx *sql.Tx) error { return q.enqueue(ctx, tx, &river.InsertOpts{Queue: WatchQueue}, job) })
}

func (q *Queue) enqueue(ctx context.Context, tx *sql.Tx, options *river.InsertOpts, jobs ...Job) error {
	var queues []string
	for _, job := range jobs {
		inserted, err := q.client.InsertTx(ctx, tx, job, options)
		if restamp := q.db.Dialect.RestampJob; err == nil && restamp != "" {
			err = db.Exec(ctx, tx, restamp, inserted.Job.ID)
		}
		if err != nil {
			return err
		}
		queues = append(queues, inserted.Job.Queue)
	}
	return q.wake(ctx, tx, queues...)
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
	return q.db.Driver.UnwrapExecutor(tx).NotifyMany(ctx, &notices)
}
