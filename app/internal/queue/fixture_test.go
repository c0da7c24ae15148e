package queue

import (
	"crypto/rand"
	"testing"

	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db/dbtest"
)

type fixture struct {
	dbtest.Fixture
	*Queue
}

func newFixture(database dbtest.Fixture) fixture {
	database.Helper()
	queue := New(database.DB)
	_, err := queue.Connect(&river.Config{ID: rand.Text()})
	database.Must(err)
	return fixture{database, queue}
}

func onBoth(t *testing.T, test func(fixture)) {
	dbtest.OnBoth(t, func(database dbtest.Fixture) { test(newFixture(database)) })
}

func onSQLite(t *testing.T, dir string) fixture { return newFixture(dbtest.OnSQLite(t, dir)) }

func onPostgres(t *testing.T) fixture { return newFixture(dbtest.OnPostgres(t)) }

// open gives the fixture's database as another process would have it.
func (f fixture) open() fixture { return newFixture(f.Reopen()) }

// LookJob stands for any job of the quick queue.
type LookJob struct{ Quick }

func (LookJob) Kind() string { return "look" }

const availableJobs = `SELECT kind FROM river_job WHERE state = 'available' ORDER BY id`
