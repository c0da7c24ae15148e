package store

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
	var s Store
	if databaseURL != "" {
		config, err := parsePostgresURL(databaseURL)
		if err != nil {
			return state, err
		}
		server := config.ConnConfig
		state.Where = fmt.Sprintf("PostgreSQL at %s/%s", net.JoinHostPort(server.Host, strconv.Itoa(int(server.Port))), server.Database)
		s.db.DB = stdlib.OpenDB(*server, stdlib.OptionAfterConnect(requireWritable))
		s.engine = postgres{db: s.db.DB}
	} else {
		if state.Where, err = filepath.Abs(filepath.Join(dataDir, sqliteFile)); err != nil {
			return state, err
		}
		source := url.URL{Scheme: "file", Path: state.Where, RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}
		// Without its log the database is closed and whole, and a reader would leave a new log behind.
		if _, err := os.Stat(state.Where + "-wal"); errors.Is(err, fs.ErrNotExist) {
			source.RawQuery += "&immutable=1"
		}
		if s.db.DB, err = sql.Open("sqlite", source.String()); err != nil {
			return state, err
		}
		s.engine = sqlite{}
	}
	defer s.db.Close()
	ours, err := s.migrator()
	if err != nil {
		return state, err
	}
	state.Newest = newestOf(ours)
	if _, err := os.Stat(state.Where); databaseURL == "" && errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	if databaseURL != "" {
		err = s.inspect(ctx, &state, "")
		if _, explained := errors.AsType[*Fault](err); !explained {
			err = withCure(err)
		}
		return state, err
	}
	if err := s.checkFile(ctx, state.Where); err != nil {
		return state, err
	}
	return state, s.inspect(ctx, &state, "EXPLAIN ") // This connection may not write, even to take it back.
}

func (s *Store) inspect(ctx context.Context, state *State, trialPrefix string) (err error) {
	if state.Version, err = s.version(ctx, ourVersions); err != nil {
		return err
	}
	state.Exists = state.Version > 0
	queue, err := s.version(ctx, riverVersions)
	if err != nil {
		return err
	}
	// Other versions have other tables.
	if _, newestQueue, err := s.queueMigrator(); err != nil || state.Version != state.Newest || queue != newestQueue {
		return err
	}
	// The payload is too large for the gaps that a full database has left.
	if err := s.tryTables(ctx, trialPrefix, 256<<10); err != nil {
		return err
	}
	if _, onServer := s.engine.(postgres); onServer {
		return s.readTables(ctx)
	}
	return nil
}

// readTables finds a damaged page in a table of PostgreSQL's. No index can answer for ctid.
func (s *Store) readTables(ctx context.Context) error {
	for _, trial := range trials {
		if err := exec(ctx, s.db, `SELECT count(ctid) FROM `+trial.table); err != nil {
			return asFault(trial.table, err)
		}
	}
	return nil
}

// checkFile finds a SQLite file that this user may not write, or that has a damaged page.
func (s *Store) checkFile(ctx context.Context, path string) error {
	for _, name := range []string{path, path + "-wal", path + "-shm"} {
		if err := unix.Access(name, unix.R_OK|unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return &Fault{"the database cannot be written", "let the App's user write it, and run this as that user", fmt.Errorf("%s: %w", name, err)}
		}
	}
	finding, err := first(column[string](ctx, s.db, `PRAGMA quick_check(1)`))
	if err == nil && finding != "ok" {
		return damaged("", errors.New(strings.Join(strings.Fields(finding), " ")))
	}
	return asFault("", err)
}
