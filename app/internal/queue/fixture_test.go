package queue

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
	"github.com/mcp-referee/mcp-referee/app/pgtest"
)

type fixture struct {
	*testing.T
	*Queue
	connect func() (*db.DB, error)
}

// onBoth runs a test on an empty store in each database.
func onBoth(t *testing.T, test func(fixture)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(onSQLite(t, filepath.Join(t.TempDir(), "odd ?#% name"))) })
	t.Run("postgres", func(t *testing.T) { test(onPostgres(t)) })
}

func onSQLite(t *testing.T, dir string) fixture {
	return fixture{T: t, connect: func() (*db.DB, error) { return db.OpenSQLite(t.Context(), dir) }}.open()
}

func onPostgres(t *testing.T) fixture {
	address := pgtest.Database(t)
	return fixture{T: t, connect: func() (*db.DB, error) { return db.OpenPostgres(t.Context(), address) }}.open()
}

// open gives the fixture's database as another process would have it.
func (f fixture) open() fixture {
	f.Helper()
	database, err := f.connect()
	f.must(err)
	f.Cleanup(func() { _ = database.Close() })
	f.Queue = New(database)
	_, err = f.Connect(&river.Config{ID: rand.Text()})
	f.must(err)
	return f
}

// either picks the wording for the fixture's database.
func (f fixture) either(forSQLite, forPostgres string) string {
	if f.db.Serial() {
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
	f.must(db.Exec(f.Context(), f.db, statement))
}

// expect compares a query's one column, joined by spaces.
func (f fixture) expect(query, want string) {
	f.Helper()
	got, err := db.Column[string](f.Context(), f.db, query)
	if f.must(err); strings.Join(got, " ") != want {
		f.Errorf("%s\n got %q\nwant %s", query, got, want)
	}
}

// LookJob stands for any job of the quick queue.
type LookJob struct{ Quick }

func (LookJob) Kind() string { return "look" }

const availableJobs = `SELECT kind FROM river_job WHERE state = 'available' ORDER BY id`
