package db

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/pgtest"
)

type fixture struct {
	*testing.T
	*DB
	connect func() (*DB, error)
}

// onBoth runs a test on an empty store in each database.
func onBoth(t *testing.T, test func(fixture)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(onSQLite(t, filepath.Join(t.TempDir(), "odd ?#% name"))) })
	t.Run("postgres", func(t *testing.T) { test(onPostgres(t)) })
}

func onSQLite(t *testing.T, dir string) fixture {
	return fixture{T: t, connect: func() (*DB, error) { return OpenSQLite(t.Context(), dir) }}.open()
}

func onPostgres(t *testing.T) fixture {
	address := pgtest.Database(t)
	return fixture{T: t, connect: func() (*DB, error) { return OpenPostgres(t.Context(), address) }}.open()
}

// open gives the fixture's database as another process would have it.
func (f fixture) open() fixture {
	f.Helper()
	database, err := f.connect()
	f.must(err)
	f.Cleanup(func() { _ = database.Close() })
	f.DB = database
	return f
}

// either picks the wording for the fixture's database.
func (f fixture) either(forSQLite, forPostgres string) string {
	if f.Serial() {
		return forSQLite
	}
	return forPostgres
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) exec(statement string) {
	f.Helper()
	f.must(Exec(f.Context(), f.DB, statement))
}

// expect compares a query's one column, joined by spaces.
func (f fixture) expect(query, want string) {
	f.Helper()
	got, err := Column[string](f.Context(), f.DB, query)
	if f.must(err); strings.Join(got, " ") != want {
		f.Errorf("%s\n got %q\nwant %s", query, got, want)
	}
}
