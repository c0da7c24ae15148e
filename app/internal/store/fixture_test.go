package store

import (
	"crypto/rand"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/pgtest"
)

type fixture struct {
	*testing.T
	*Store
	connect func() (*Store, error)
}

// onBoth runs a test on an empty store in each database.
func onBoth(t *testing.T, test func(fixture)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(onSQLite(t, filepath.Join(t.TempDir(), "odd ?#% name"))) })
	t.Run("postgres", func(t *testing.T) { test(onPostgres(t)) })
}

func onSQLite(t *testing.T, dir string) fixture {
	return fixture{T: t, connect: func() (*Store, error) { return Open(t.Context(), dir) }}.open()
}

func onPostgres(t *testing.T) fixture {
	address := pgtest.Database(t)
	return fixture{T: t, connect: func() (*Store, error) { return OpenPostgres(t.Context(), address) }}.open()
}

// open gives the fixture's database as another process would have it.
func (f fixture) open() fixture {
	f.Helper()
	var err error
	f.Store, err = f.connect()
	f.must(err)
	f.Cleanup(func() { _ = f.Close() })
	_, err = f.NewQueue(&river.Config{ID: rand.Text()})
	f.must(err)
	return f
}

// either picks the wording for the fixture's database.
func (f fixture) either(forSQLite, forPostgres string) string {
	if _, is := f.engine.(sqlite); is {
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

func (f fixture) exec(statement string, args ...any) {
	f.Helper()
	f.must(exec(f.Context(), f.db, statement, args...))
}

// expect compares a query's one column, joined by spaces.
func (f fixture) expect(query, want string) {
	f.Helper()
	got, err := column[string](f.Context(), f.db, query)
	if f.must(err); strings.Join(got, " ") != want {
		f.Errorf("%s\n got %q\nwant %s", query, got, want)
	}
}

// track starts a run, and takes it as far as the line for an audit.
func (f fixture) track(cause Cause, target Target, wish Wish) Run {
	f.Helper()
	f.must(f.Track(f.Context(), cause, target, wish))
	run, err := f.CurrentRun(f.Context(), cause.Repo.ID, target)
	f.must(err)
	f.must(f.Opened(f.Context(), run, int64(target.Pull)))
	return run
}
