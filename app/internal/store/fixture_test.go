package store

import (
	"crypto/rand"
	"testing"

	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db/dbtest"
)

type fixture struct {
	dbtest.Fixture
	*Store
	processID string
}

func newFixture(database dbtest.Fixture) fixture {
	database.Helper()
	f := fixture{database, New(database.DB, queue.New(database.DB)), rand.Text()}
	_, err := f.queue.Connect(&river.Config{ID: f.processID})
	f.Must(err)
	return f
}

func onBoth(t *testing.T, test func(fixture)) {
	dbtest.OnBoth(t, func(database dbtest.Fixture) { test(newFixture(database)) })
}

func onSQLite(t *testing.T, dir string) fixture { return newFixture(dbtest.OnSQLite(t, dir)) }

// open gives the fixture's database as another process would have it.
func (f fixture) open() fixture { return newFixture(f.Reopen()) }

// track starts a run, and takes it as far as the line for an audit.
func (f fixture) track(cause Cause, target Target, options RunOptions) Run {
	f.Helper()
	f.Must(f.Track(f.Context(), cause, target, options))
	run, err := currentRun(f.Context(), f.db, cause.Repo.ID, target)
	f.Must(err)
	f.Must(f.Opened(f.Context(), run, int64(target.Pull)))
	return run
}

func (f fixture) beat() {
	f.Helper()
	f.Must(f.queue.Heartbeat(f.Context(), 1))
}
