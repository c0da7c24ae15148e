// Package dbtest gives tests an empty database of either kind.
package dbtest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
	"github.com/mcp-referee/mcp-referee/app/pgtest"
)

// Fixture is a test with an open database.
type Fixture struct {
	*testing.T
	DB *db.DB
	// Open opens the database once more.
	Open func() (*db.DB, error)
}

// OnBoth runs a test on an empty database of each kind.
func OnBoth(t *testing.T, test func(Fixture)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(OnSQLite(t, filepath.Join(t.TempDir(), "odd ?#% name"))) })
	t.Run("postgres", func(t *testing.T) { test(OnPostgres(t)) })
}

// OnSQLite opens the database of a data folder.
func OnSQLite(t *testing.T, dir string) Fixture {
	return Fixture{T: t, Open: func() (*db.DB, error) { return db.OpenSQLite(t.Context(), dir) }}.Reopen()
}

// OnPostgres opens a new database, or skips the test if there is no server.
func OnPostgres(t *testing.T) Fixture { return At(t, pgtest.Database(t)) }

// At opens the PostgreSQL database of a URL.
func At(t *testing.T, address string) Fixture {
	return Fixture{T: t, Open: func() (*db.DB, error) { return db.OpenPostgres(t.Context(), address) }}.Reopen()
}

// Reopen gives the fixture's database as another process would have it.
func (f Fixture) Reopen() Fixture {
	f.Helper()
	database, err := f.Open()
	f.Must(err)
	f.Cleanup(func() { _ = database.Close() })
	f.DB = database
	return f
}

// Either picks the wording for the fixture's database.
func (f Fixture) Either(forSQLite, forPostgres string) string {
	if f.DB.Serial() {
		return forSQLite
	}
	return forPostgres
}

// Must ends the test for an error.
func (f Fixture) Must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Exec runs a statement that must succeed.
func (f Fixture) Exec(statement string, args ...any) {
	f.Helper()
	f.Must(db.Exec(f.Context(), f.DB, statement, args...))
}

// Expect compares a query's one column, joined by spaces.
func (f Fixture) Expect(query, want string) {
	f.Helper()
	got, err := db.Column[string](f.Context(), f.DB, query)
	if f.Must(err); strings.Join(got, " ") != want {
		f.Errorf("%s\n got %q\nwant %s", query, got, want)
	}
}
