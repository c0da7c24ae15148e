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
	"golang.org/x/sys/unix"
)

// State is what a database looks like from outside.
type State struct {
	// Where names the database, without any password.
	Where string
	// Exists is false until the App has made its tables.
	Exists bool
	// Version is the database's, and Newest the one that this program would bring it to.
	Version, Newest int64
}

// Inspect looks at the database of a URL or, without one, of a data folder. It changes nothing.
// It fails for all that Probe does, and also reads the old rows.
func Inspect(ctx context.Context, dataDir, databaseURL string) (state State, err error) {
	var d DB
	if databaseURL != "" {
		config, err := parsePostgresURL(databaseURL)
		if err != nil {
			return state, err
		}
		server := config.ConnConfig
		state.Where = fmt.Sprintf("PostgreSQL at %s/%s", net.JoinHostPort(server.Host, strconv.Itoa(int(server.Port))), server.Database)
		d.DB = stdlib.OpenDB(*server, stdlib.OptionAfterConnect(requireWritable))
		d.engine = postgres{db: d.DB}
	} else {
		if state.Where, err = filepath.Abs(filepath.Join(dataDir, sqliteFile)); err != nil {
			return state, err
		}
		source := url.URL{Scheme: "file", Path: state.Where, RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}
		// Without its log the database is closed and whole, and a reader would leave a new log behind.
		if _, err := os.Stat(state.Where + "-wal"); errors.Is(err, fs.ErrNotExist) {
			source.RawQuery += "&immutable=1"
		}
		if d.DB, err = sql.Open("sqlite", source.String()); err != nil {
			return state, err
		}
		d.engine = sqlite{}
	}
	defer d.Pool.Close()
	ours, err := d.migrator()
	if err != nil {
		return state, err
	}
	state.Newest = newestOf(ours)
	if _, err := os.Stat(state.Where); databaseURL == "" && errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	if databaseURL != "" {
		err = d.inspect(ctx, &state, "")
		if _, explained := errors.AsType[*Fault](err); !explained {
			err = withCure(err)
		}
		return state, err
	}
	if err := d.checkFile(ctx, state.Where); err != nil {
		return state, err
	}
	return state, d.inspect(ctx, &state, "EXPLAIN ") // This connection may not write, even to take it back.
}

func (d *DB) inspect(ctx context.Context, state *State, probePrefix string) (err error) {
	if state.Version, err = d.version(ctx, ourVersions); err != nil {
		return err
	}
	state.Exists = state.Version > 0
	queue, err := d.version(ctx, riverVersions)
	if err != nil {
		return err
	}
	// Other versions have other tables.
	if _, newestQueue, err := d.queueMigrator(); err != nil || state.Version != state.Newest || queue != newestQueue {
		return err
	}
	// The payload is too large for the gaps that a full database has left.
	if err := d.probeTables(ctx, probePrefix, 256<<10); err != nil {
		return err
	}
	if _, onServer := d.engine.(postgres); onServer {
		return d.readTables(ctx)
	}
	return nil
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
