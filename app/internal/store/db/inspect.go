package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"golang.org/x/sys/unix"
)

// State is what a database looks like from outside.
type State struct {
	// Where names the database, without any password.
	Where string
	// Exists is false until the App has made its tables.
	Exists bool
	// Version is the database's, and Newest the one that this program would bring an existing one to.
	Version, Newest int64
}

// Inspect looks at the database of a URL or, without one, of a data folder. It changes nothing.
// It fails for all that Probe does, and also reads the old rows.
func Inspect(ctx context.Context, dataDir, databaseURL string) (State, error) {
	if databaseURL == "" {
		return inspectSQLite(ctx, dataDir)
	}
	config, err := parsePostgresURL(databaseURL)
	if err != nil {
		return State{}, err
	}
	server := config.ConnConfig
	pool := stdlib.OpenDB(*server, stdlib.OptionAfterConnect(requireWritable))
	defer pool.Close()
	d := &DB{Pool: Pool{DB: pool}, Dialect: postgres, Driver: riverdatabasesql.New(pool)}
	state := State{Where: fmt.Sprintf("PostgreSQL at %s/%s", net.JoinHostPort(server.Host, strconv.Itoa(int(server.Port))), server.Database)}
	err = d.inspect(ctx, &state)
	if _, explained := errors.AsType[*Fault](err); !explained {
		err = withCure(err)
	}
	return state, err
}

func inspectSQLite(ctx context.Context, dataDir string) (state State, err error) {
	if state.Where, err = filepath.Abs(filepath.Join(dataDir, sqliteFile)); err != nil {
		return state, err
	}
	if _, err := os.Stat(state.Where); errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	source := url.URL{Scheme: "file", Path: state.Where, RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}
	// Without its log the database is closed and whole, and a reader would leave a new log behind.
	if _, err := os.Stat(state.Where + "-wal"); errors.Is(err, fs.ErrNotExist) {
		source.RawQuery += "&immutable=1"
	}
	pool, err := sql.Open("sqlite", source.String())
	if err != nil {
		return state, err
	}
	defer pool.Close()
	d := &DB{Pool: Pool{DB: pool}, Dialect: sqlite, Driver: riversqlite.New(pool)}
	if err = d.checkFile(ctx, state.Where); err == nil {
		err = d.inspect(ctx, &state)
	}
	return state, err
}

func (d *DB) inspect(ctx context.Context, state *State) error {
	m, err := d.migrator()
	if err != nil {
		return err
	}
	if state.Version, err = d.version(ctx, ourVersions); err != nil {
		return err
	}
	state.Exists, state.Newest = state.Version > 0, m.newest
	// Other versions have other tables.
	if queue, err := d.version(ctx, riverVersions); err != nil || state.Version != m.newest || queue != m.newestQueue {
		return err
	}
	const payloadBytes = 256 << 10 // It is too large for the gaps that a full database has left.
	if d.Dialect == sqlite {
		return d.probeTables(ctx, "EXPLAIN ", payloadBytes) // This connection may not write, even to take it back.
	}
	if err := d.probeTables(ctx, "", payloadBytes); err != nil {
		return err
	}
	return d.readTables(ctx)
}

// readTables finds a damaged page in a table of PostgreSQL's. No index can answer for ctid.
func (d *DB) readTables(ctx context.Context) error {
	for _, probe := range probes {
		if err := Exec(ctx, d, `SELECT count(ctid) FROM `+probe.table); err != nil {
			return asFault(probe.table, err)
		}
	}
	return nil
}

// checkFile finds a SQLite file that this user may not write, or that has a damaged page.
func (d *DB) checkFile(ctx context.Context, path string) error {
	for _, name := range []string{path, path + "-wal", path + "-shm"} {
		if err := unix.Access(name, unix.R_OK|unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return &Fault{"the database cannot be written", "let the App's user write it, and run this as that user", fmt.Errorf("%s: %w", name, err)}
		}
	}
	finding, err := Value[string](ctx, d, `PRAGMA quick_check(1)`)
	if err == nil && finding != "ok" {
		return damaged("", errors.New(strings.Join(strings.Fields(finding), " ")))
	}
	return asFault("", err)
}
