// Package db opens the App's database, SQLite or PostgreSQL, migrates it, checks its health, and runs
// statements and transactions in a wording that serves both.
package db

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
)

// DB is the open database.
type DB struct {
	Pool
	// Heartbeat has a connection of its own, since the heartbeat must go on while jobs have all the others.
	Heartbeat Pool
	Dialect   Dialect
	Driver    riverdriver.Driver[*sql.Tx]
	// listener makes the one connection on which the queue hears of new jobs. Only PostgreSQL has it.
	listener *pgxpool.Pool
	// folder is the lock that keeps SQLite to one process.
	folder *FolderLock
}

// Dialect has the little SQL that one wording cannot serve. What a database has no need of is empty.
type Dialect struct {
	goose      goose.Dialect
	migrations string
	// hasTable asks whether a table of some name exists.
	hasTable string
	// lock waits until no other transaction has a scope, and keeps it until this one ends.
	lock string
	// JobHolder is the process that took a job last.
	JobHolder string
	// KeepRow ends a SELECT, so that its row keeps its id until the transaction ends.
	KeepRow string
	// RenumberJob gives a resumed job a new id. River goes by the id alone when it records how an
	// attempt ended, so a process that was taken for dead could otherwise end another's.
	RenumberJob string
	// RestampJob moves the times of a new job from this machine's clock to the database's.
	RestampJob string
}

// Ping checks that the database answers.
func (d *DB) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return d.PingContext(ctx)
}

// Close closes the database.
func (d *DB) Close() error {
	if d.listener != nil {
		defer d.listener.Close()
	}
	return errors.Join(d.Pool.Close(), d.Heartbeat.Close(), d.folder.Close())
}
