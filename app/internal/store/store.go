// Package store keeps deliveries, runs and the job queue in one SQLite database. All that jobs
// must agree on is here too, and not in a process's memory.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // The database/sql driver.
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is the open database. One process at a time may hold it.
type Store struct {
	db    *sql.DB
	lock  *os.File
	queue *Queue
}

// Queue is the job queue in the store's database.
type Queue = river.Client[*sql.Tx]

// Open opens or creates the database in dir, and brings it up to date.
func Open(ctx context.Context, dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	// SQLite gives its other files the mode of this one, which holds private repositories' text.
	path := filepath.Join(dir, "referee.db")
	lock, err := lockFile(filepath.Join(dir, "referee.lock"))
	if err != nil {
		return nil, err
	}
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	source := url.URL{Scheme: "file", Path: path,
		RawQuery: "_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=busy_timeout(10000)&_txlock=immediate"}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	db.SetMaxOpenConns(1)
	store := &Store{db: db, lock: lock}
	if err := store.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), store.Close())
	}
	return store, nil
}

func lockFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("the data folder must be writable: %w", err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another process is using %s; stop it, or give this one its own data folder: %w", filepath.Dir(path), err), file.Close())
	}
	return file, nil
}

func (s *Store) prepare(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(goose.DialectSQLite3, s.db, files)
	if err != nil {
		return err
	}
	current, newest, err := ours.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > newest {
		return fmt.Errorf("the database has version %d and this program knows only %d; run the newer release that wrote it", current, newest)
	}
	if _, err := ours.Up(ctx); err != nil {
		return err
	}
	queues, err := rivermigrate.New(riversqlite.New(s.db), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := queues.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	// The lock proves that every other process is dead, so its jobs need not wait for its silence.
	return errors.Join(exec(ctx, s.db, resumeJobs), exec(ctx, s.db, `DELETE FROM processes`))
}

// NewQueue makes the store's client of the job queue. It comes before any call that queues a job.
func (s *Store) NewQueue(config *river.Config) (_ *Queue, err error) {
	s.queue, err = river.NewClient(riversqlite.New(s.db), config)
	return s.queue, err
}

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.db.PingContext(ctx) }

// Close closes the database and lets another process open it.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.lock.Close()) }
