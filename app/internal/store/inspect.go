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

	"github.com/jackc/pgx/v5/stdlib"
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

// Inspect looks at the database of a URL or, without one, of a data folder. It takes no lock and changes nothing.
func Inspect(ctx context.Context, dataDir, databaseURL string) (state State, err error) {
	var s Store
	if databaseURL != "" {
		config, err := parsePostgresURL(databaseURL)
		if err != nil {
			return state, err
		}
		server := config.ConnConfig
		state.Where = fmt.Sprintf("PostgreSQL at %s/%s", net.JoinHostPort(server.Host, strconv.Itoa(int(server.Port))), server.Database)
		s.db.DB, s.engine = stdlib.OpenDB(*server, stdlib.OptionAfterConnect(requireWritable)), postgres{}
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
	if state.Version, err = s.version(ctx, ourVersions); err == nil {
		_, err = s.version(ctx, riverVersions) // It may be another program's.
	}
	if state.Exists = state.Version > 0; databaseURL != "" {
		err = withCure(err)
	}
	return state, err
}
