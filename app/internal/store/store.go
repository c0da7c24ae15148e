// Package store keeps deliveries, runs and the job queue in one database, SQLite or PostgreSQL.
// All that jobs must agree on is here too, and not in a process's memory.
package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
)

// Store is the open database.
type Store struct {
	db pool
	// pulse is for the heartbeat, which must go on while jobs have all of db's connections.
	pulse  pool
	intake intake
	engine engine
	queue  *Queue
	driver riverdriver.Driver[*sql.Tx]
	claims claims
	// beatAt is the time that the last Beat wrote.
	beatAt int64
	// unclaimed are the jobs that this process had at the last Beat, and was not working.
	unclaimed []claim
}

// engine is all that differs between the two databases.
type engine interface {
	dialect() dialect
	driver() riverdriver.Driver[*sql.Tx]
	// lock waits until no other transaction has the scope, and keeps it until this one ends.
	lock(ctx context.Context, tx *sql.Tx, scope scope) error
	// collided reports whether a transaction failed only because of another, and may be repeated.
	collided(err error) bool
	// restamp moves the times of a new job from this machine's clock to the database's.
	restamp(ctx context.Context, tx *sql.Tx, jobID int64) error
	close() error
}

// dialect has the little SQL that one wording cannot serve.
type dialect struct {
	goose      goose.Dialect
	migrations string
	// hasTable asks whether a table of some name exists.
	hasTable string
	// jobHolder is the process that took a job last.
	jobHolder string
	// keepRow ends a SELECT, so that its row keeps its id until the transaction ends.
	keepRow string
	// renumberJob gives a resumed job a new id. River goes by the id alone when it records how an
	// attempt ended, so a process that was taken for dead could otherwise end another's.
	renumberJob string
}

// Queue is the job queue in the store's database.
type Queue = river.Client[*sql.Tx]

// NewQueue makes the store's client of the job queue. It comes before any call that queues a job.
func (s *Store) NewQueue(config *river.Config) (_ *Queue, err error) {
	s.driver = s.engine.driver()
	s.queue, err = river.NewClient(s.driver, config)
	return s.queue, err
}

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return s.db.PingContext(ctx)
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.pulse.Close(), s.engine.close()) }
