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
	var db *sql.DB
	var kind engine
	var findVersions string
	if databaseURL != "" {
		config, err := parsePostgresURL(databaseURL)
		if err != nil {
			return state, err
		}
		server := config.ConnConfig
		state.Where = fmt.Sprintf("PostgreSQL at %s/%s", net.JoinHostPort(server.Host, strconv.Itoa(int(server.Port))), server.Database)
		db, kind, findVersions = stdlib.OpenDB(*server), postgres{}, `SELECT to_regclass('goose_db_version') IS NOT NULL`
	} else {
		if state.Where, err = filepath.Abs(filepath.Join(dataDir, sqliteFile)); err != nil {
			return state, err
		}
		source := url.URL{Scheme: "file", Path: state.Where, RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}
		if db, err = sql.Open("sqlite", source.String()); err != nil {
			return state, err
		}
		kind, findVersions = sqlite{}, `SELECT TRUE FROM sqlite_schema WHERE name = 'goose_db_version'`
	}
	defer db.Close()
	ours, err := (&Store{db: db, engine: kind}).migrator()
	if err != nil {
		return state, err
	}
	sources := ours.ListSources()
	state.Newest = sources[len(sources)-1].Version
	if _, err := os.Stat(state.Where); databaseURL == "" && errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	if state.Exists, err = first(column[bool](ctx, db, findVersions)); state.Exists {
		state.Version, err = first(column[int64](ctx, db, `SELECT coalesce(max(version_id), 0) FROM goose_db_version`))
	}
	return state, err
}
