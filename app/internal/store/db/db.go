// Package db opens the App's database, SQLite or PostgreSQL, migrates it, checks its health, and runs
// statements and transactions in a wording that serves both.
package db

import (
	"context"
	"database/sql"
	"errors"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
)

// DB is the open database.
type DB struct {
	Pool
	// Heartbeat has a connection of its own, since the heartbeat must go on while jobs have all the others.
	Heartbeat Pool
	engine    engine
}

// engine is all that differs between the two databases.
type engine interface {
	dialect() Dialect
	driver() riverdriver.Driver[*sql.Tx]
	// lock waits until no other transaction has the scope, and keeps it until this one ends.
	lock(ctx context.Context, tx *sql.Tx, scope Scope) error
	// collided reports whether a transaction failed only because of another, and may be repeated.
	collided(err error) bool
	restamp(ctx context.Context, tx *sql.Tx, jobID int64) error
	close() error
}

// Dialect has the little SQL that one wording cannot serve.
type Dialect struct {
	goose      goose.Dialect
	migrations string
	// hasTable asks whether a table of some name exists.
	hasTable string
	// JobHolder is the process that took a job last.
	JobHolder string
	// KeepRow ends a SELECT, so that its row keeps its id until the transaction ends.
	KeepRow string
	// RenumberJob gives a resumed job a new id. River goes by the id alone when it records how an
	// attempt ended, so a process that was taken for dead could otherwise end another's.
	RenumberJob string
}

// Dialect gives the SQL that is particular to this database.
func (d *DB) Dialect() Dialect { return d.engine.dialect() }

// Driver gives River's driver for this database.
func (d *DB) Driver() riverdriver.Driver[*sql.Tx] { return d.engine.driver() }

// Lock gives a transaction a second scope.
func (d *DB) Lock(ctx context.Context, tx *sql.Tx, scope Scope) error {
	return d.engine.lock(ctx, tx, scope)
}

// Restamp moves the times of a new job from this machine's clock to the database's.
func (d *DB) Restamp(ctx context.Context, tx *sql.Tx, jobID int64) error {
	return d.engine.restamp(ctx, tx, jobID)
}

// Ping checks that the database answers.
func (d *DB) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return d.PingContext(ctx)
}

// Close closes the database.
func (d *DB) Close() error { return errors.Join(d.Pool.Close(), d.Heartbeat.Close(), d.engine.close()) }
