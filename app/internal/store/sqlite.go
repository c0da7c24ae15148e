package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	modernc "modernc.org/sqlite"
)

const sqliteFile = "referee.db"

// sqlite serves one process through one connection, so transactions never overlap.
type sqlite struct {
	db     *sql.DB
	folder *FolderLock
}

// Open opens or creates the SQLite database in dir, and brings it up to date. It holds the folder's lock until Close.
func Open(ctx context.Context, dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	folder, err := LockFolder(dir)
	if err != nil {
		return nil, err
	}
	// SQLite gives its other files the mode of this one, which holds private repositories' text.
	path := filepath.Join(dir, sqliteFile)
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	source := url.URL{Scheme: "file", Path: path,
		RawQuery: "_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=busy_timeout(10000)&_txlock=immediate"}
	connector, err := modernc.NewConnector(source.String())
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	db := sql.OpenDB(preparing{connector})
	db.SetMaxOpenConns(1)
	store := &Store{db: pool{db, make(chan struct{}, 1)}, engine: sqlite{db, folder}}
	store.pulse = store.db
	if err = store.migrate(ctx); err == nil {
		// The lock proves that every other process is dead, so its jobs need not wait for its silence.
		err = errors.Join(exec(ctx, db, resumeJobs+` WHERE state = 'running'`), exec(ctx, db, `DELETE FROM processes`))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), store.Close())
	}
	return store, nil
}

func (sqlite) dialect() dialect {
	return dialect{
		goose: goose.DialectSQLite3, migrations: "migrations/sqlite", hasTable: `SELECT TRUE FROM sqlite_schema WHERE name = ?`,
		jobHolder: `attempted_by ->> '$[#-1]'`,
	}
}

func (s sqlite) driver() riverdriver.Driver[*sql.Tx]         { return riversqlite.New(s.db) }
func (sqlite) lock(context.Context, *sql.Tx, scope) error    { return nil }
func (sqlite) collided(error) bool                           { return false }
func (sqlite) restamp(context.Context, *sql.Tx, int64) error { return nil }
func (s sqlite) close() error                                { return s.folder.Close() }
