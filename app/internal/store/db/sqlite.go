package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	modernc "modernc.org/sqlite"
)

const sqliteFile = "referee.db"

// sqlite serves one process through one connection, so transactions never overlap.
var sqlite = Dialect{
	goose: goose.DialectSQLite3, migrations: "sqlite", hasTable: `SELECT TRUE FROM sqlite_schema WHERE name = ?`,
	JobHolder: `attempted_by ->> '$[#-1]'`,
}

// OpenSQLite opens or creates the SQLite database in dir, and brings it up to date. It holds the folder's lock until Close.
func OpenSQLite(ctx context.Context, dir string) (*DB, error) {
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
	pool := Pool{sql.OpenDB(preparing{connector}), make(chan struct{}, 1)}
	pool.SetMaxOpenConns(1)
	d := &DB{Pool: pool, Heartbeat: pool, Dialect: sqlite, Driver: riversqlite.New(pool.DB), folder: folder}
	if err := d.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), d.Close())
	}
	return d, nil
}
