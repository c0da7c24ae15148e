package main

import (
	"database/sql"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
	"github.com/mcp-referee/mcp-referee/app/pgtest"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

var (
	clusterPulls   = flag.Int("cluster-pulls", 6, "how many pull requests the two workers share when one is killed")
	clusterPatient = flag.Bool("cluster-patient", false, "wait until a silent worker counts as dead, in place of backdating its heartbeat")
)

// cluster is a web process on PostgreSQL, which workers join.
type cluster struct {
	*deployment
	address  string
	database *sql.DB
}

func openDatabase(t *testing.T, driver, address string) *sql.DB {
	database, err := sql.Open(driver, address)
	must(t, err)
	t.Cleanup(func() { must(t, database.Close()) })
	return database
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	sandboxtest.Runner(t)
	address := pgtest.Database(t)
	return &cluster{deploy(t, sampleRepo(t), "REFEREE_DATABASE_URL="+address, "REFEREE_ROLE=web"), address, openDatabase(t, "pgx", address)}
}

func (c *cluster) addWorker(env ...string) *deployment {
	return deployOn(c.T, c.github, append(env, "REFEREE_DATABASE_URL="+c.address, "REFEREE_ROLE=worker", "REFEREE_WORKERS=1")...)
}

// proposeSlow opens a pull request, and gives it once one of the workers is in the middle of its build.
func (c *cluster) proposeSlow(seconds int, workers ...*deployment) (slow *fake.Pull, busy *deployment) {
	slow = c.propose("slow", config.Path, fmt.Sprintf(`servers: [{name: notes, install: "", build: sleep %d, start: sh recorded/replay.sh}]`, seconds))
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); {
		for _, worker := range workers {
			select {
			case line := <-worker.logged:
				if strings.Contains(line, "build: sleep") {
					return slow, worker
				}
			case <-time.After(10 * time.Millisecond):
			}
		}
	}
	c.Fatal("no worker began the build")
	return nil, nil
}

// hurry spares the test most of the time for which the worker that has a pull request must be silent.
func (c *cluster) hurry(pull *fake.Pull) {
	result, err := c.database.ExecContext(c.Context(), `UPDATE processes SET seen_at = seen_at - CASE WHEN $2 THEN 0 ELSE 60 END WHERE id IN (
		SELECT attempted_by[1] FROM river_job WHERE kind = 'audit' AND state = 'running' AND args ->> 'run_id' = $1)`,
		c.repo.CheckRuns(pull.HeadSHA())[0].ExternalID, *clusterPatient)
	must(c.T, err)
	if count, err := result.RowsAffected(); count != 1 {
		c.Fatalf("the worker was not in the middle of its job: %v", err)
	}
}

func (c *cluster) expectCompletedOnce(pull *fake.Pull) {
	c.Helper()
	check := c.expect(pull, "success")
	writes := slices.DeleteFunc(c.github.Requests(), func(r fake.Request) bool {
		return r.Method != http.MethodPatch || !strings.HasSuffix(r.Path, fmt.Sprint("/check-runs/", check.ID))
	})
	if checks := c.repo.CheckRuns(pull.HeadSHA()); len(checks) != 1 || len(writes) != 1 || len(pull.Comments()) > 1 {
		c.Errorf("#%d has %d checks, %d writes to its check and %d comments", pull.Number, len(checks), len(writes), len(pull.Comments()))
	}
}

func (c *cluster) proposeSome(from, to int) (pulls []*fake.Pull) {
	for i := from; i < to; i++ {
		pulls = append(pulls, c.propose(fmt.Sprint("change", i), "notes.md", fmt.Sprint(i)))
	}
	return pulls
}

func TestTwoWorkersShareAStreamAndOneIsKilled(t *testing.T) {
	c := newCluster(t)
	one, other := c.addWorker(), c.addWorker()
	pulls := c.proposeSome(0, *clusterPulls/2)
	slow, victim := c.proposeSlow(3, one, other)
	_ = victim.stop(syscall.SIGKILL)
	c.hurry(slow)
	for _, pull := range slices.Concat(pulls, c.proposeSome(*clusterPulls/2, *clusterPulls-1), []*fake.Pull{slow}) {
		c.expectCompletedOnce(pull)
	}
	victim.start() // It removes the sandbox that it left.
	var workers int
	must(t, c.database.QueryRowContext(t.Context(),
		`SELECT count(DISTINCT id) FROM (SELECT unnest(attempted_by) AS id FROM river_job WHERE kind = 'audit') AS tries`).Scan(&workers))
	if workers != 2 {
		t.Errorf("%d workers took audits", workers)
	}
}

func TestAWorkerThatWasTakenForDeadPublishesNothingWhenItWakes(t *testing.T) {
	c := newCluster(t)
	slow, sleeper := c.proposeSlow(3, c.addWorker())
	must(t, sleeper.process.Process.Signal(syscall.SIGSTOP))
	wake := func() { must(t, sleeper.process.Process.Signal(syscall.SIGCONT)) }
	defer wake()
	c.hurry(slow)
	heir := c.addWorker()
	c.expect(slow, "success")
	wake()
	sleeper.awaitLog("attempt given up")
	c.expectCompletedOnce(slow)

	must(t, heir.stop(syscall.SIGTERM))
	c.expectCompletedOnce(c.propose("later", "notes.md", "Words."))
}

func TestAWorkerThatCannotHandItsJobsBackSaysSo(t *testing.T) {
	t.Parallel()
	sandboxtest.Runner(t)
	address := pgtest.Database(t)
	worker := deployOn(t, faketest.Start(t), "REFEREE_DATABASE_URL="+address, "REFEREE_ROLE=worker")
	_, err := openDatabase(t, "pgx", address).ExecContext(t.Context(), `ALTER TABLE processes RENAME TO out_of_reach`)
	must(t, err)
	_ = worker.stop(syscall.SIGTERM)
	if status := worker.process.ProcessState.ExitCode(); status != exitNotAudited || !strings.Contains(worker.transcript.String(), "handing jobs back") {
		t.Errorf("serve exited with %d, or gave no reason", status)
	}
}

func TestASecondSignalEndsADrainAndTheNextStartResumesAtOnce(t *testing.T) {
	c := newCluster(t)
	_, worker := c.proposeSlow(3600, c.addWorker("REFEREE_DRAIN=1h"))
	must(t, worker.process.Process.Signal(syscall.SIGTERM))
	worker.awaitLog("draining")
	if err := worker.stop(syscall.SIGTERM); err == nil || !strings.Contains(err.Error(), "terminated") {
		t.Errorf("serve ended with %v", err)
	}

	worker.env = append(worker.env, "REFEREE_DRAIN=0")
	worker.start()
	var processes int
	must(t, c.database.QueryRowContext(t.Context(), `SELECT count(*) FROM processes`).Scan(&processes))
	if processes != 1 {
		t.Errorf("%d processes count as alive", processes)
	}
	worker.awaitLog("build: sleep")
}
