package store

import (
	"database/sql"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/audit"
)

var (
	cause    = Cause{Delivery: "guid", Repo: gh.Repo{InstallationID: 1, ID: 2, Owner: "example", Name: "server"}}
	delivery = Delivery{Cause: cause, Event: "pull_request", Jobs: []Job{LookJob{Cause: cause, Target: pull(3)}}}
)

func pull(number int) Target {
	return Target{Kind: KindPull, Pull: number, HeadSHA: fmt.Sprint("commit", number), BaseRef: "main"}
}

type fixture struct {
	*testing.T
	*Store
}

func open(t *testing.T, dir string) fixture {
	t.Helper()
	store, err := Open(t.Context(), dir)
	f := fixture{t, store}
	f.must(err)
	t.Cleanup(func() { _ = store.Close() })
	_, err = store.NewQueue(&river.Config{})
	f.must(err)
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) exec(statement string) {
	f.Helper()
	f.must(exec(f.Context(), f.db, statement))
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

const availableJobs = `SELECT kind FROM river_job WHERE state = 'available' ORDER BY id`

func TestReceiveIsAllOrNothingAndOnce(t *testing.T) {
	f := open(t, filepath.Join(t.TempDir(), "odd ?#% name"))
	f.exec(`CREATE TRIGGER full BEFORE INSERT ON river_job BEGIN SELECT RAISE(ABORT, 'disk full'); END`)
	if _, err := f.Receive(t.Context(), delivery); err == nil {
		t.Error("a delivery was taken without its job")
	}
	f.exec(`DROP TRIGGER full`)
	for _, want := range []bool{true, false} {
		if fresh, err := f.Receive(t.Context(), delivery); fresh != want || err != nil {
			t.Errorf("got %v, %v", fresh, err)
		}
	}
	f.expect(availableJobs, "look")
}

func TestOpenResumesTheJobsOfADeadProcessAndRefusesALiveOnes(t *testing.T) {
	dir := t.TempDir()
	f := open(t, dir)
	f.must(f.Enqueue(t.Context(), delivery.Jobs...))
	f.exec(`UPDATE river_job SET state = 'running'`)
	if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second process got %v", err)
	}
	f.expect(availableJobs, "")
	f.must(f.Close())
	open(t, dir).expect(availableJobs, "look")
}

func TestASilentProcessLosesItsJobsAndLeases(t *testing.T) {
	f := open(t, t.TempDir())
	f.must(f.Enqueue(t.Context(), LookJob{}, ForgetJob{}))
	f.exec(`INSERT INTO processes VALUES ('dead', 1, unixepoch() - 45), ('slow', 1, unixepoch() - 15);
		INSERT INTO leases VALUES ('a', 'dead'), ('b', 'slow');
		UPDATE river_job SET state = 'running', attempted_by = jsonb(iif(kind = 'look', '["slow", "dead"]', '["dead", "slow"]'))`)
	f.must(f.Beat(t.Context(), 1))
	f.expect(availableJobs, "look")
	for name, want := range map[string]bool{"a": true, "b": false} {
		if taken, err := f.Lease(t.Context(), name); taken != want || err != nil {
			t.Errorf("lease %s: %v, %v", name, taken, err)
		}
	}
}

func TestInstallationsTakeTurns(t *testing.T) {
	f := open(t, t.TempDir())
	f.must(f.Beat(t.Context(), 2))
	busy := []Run{f.track(cause, pull(1), Wish{}), f.track(cause, pull(2), Wish{})}
	f.track(cause, pull(3), Wish{Gentle: true})
	busy = append(busy, f.track(cause, pull(4), Wish{}), f.track(cause, pull(5), Wish{}))
	f.track(Cause{"other", gh.Repo{InstallationID: 7, ID: 8}}, pull(100), Wish{})
	for _, run := range busy {
		f.must(f.Decide(t.Context(), run, Outcome{Report: []byte("{}")}))
	}
	f.expect(`SELECT pull_number FROM river_job JOIN runs ON runs.id = args ->> 'run_id' WHERE river_job.kind = 'audit' ORDER BY river_job.id`, "1 2 100 4 5 3")
}

func TestGentleJobsAreSpacedAfterABurst(t *testing.T) {
	f := open(t, t.TempDir())
	for range gentleBurst + 2 {
		f.must(f.Pace(t.Context(), 1, delivery.Jobs))
	}
	f.expect(`SELECT count(DISTINCT scheduled_at) FROM river_job WHERE state = 'scheduled'`, "2")
}

func TestAPolicyThatChangesDuringAnAuditIsNotMissed(t *testing.T) {
	f := open(t, t.TempDir())
	reading, judged := f.track(cause, pull(1), Wish{}), f.track(cause, pull(2), Wish{})
	use := func(run Run, digest string, want bool) {
		t.Helper()
		if used, err := f.UsePolicy(t.Context(), run.ID, digest, true); used != want || err != nil {
			t.Errorf("pull request %d with the %s policy: %v, %v", run.Pull, digest, used, err)
		}
	}
	use(judged, "old", true)
	f.must(f.Rejudge(t.Context(), cause, "main", "new", false))
	use(reading, "old", false)
	use(reading, "new", true)
	f.expect(`SELECT pull_number FROM runs WHERE NOT is_current`, "2")
}

func TestForgetLeavesNothingOfAnInstallationAndAllOfAnother(t *testing.T) {
	f := open(t, t.TempDir())
	for _, cause := range []Cause{cause, {"other", gh.Repo{InstallationID: 7, ID: 8}}} {
		run := f.track(cause, pull(1), Wish{})
		f.must(f.Decide(t.Context(), run, Outcome{Scores: map[string]audit.Score{"notes": {Value: 90}}}))
		f.must(f.Establish(t.Context(), run.ID, []string{"."}))
		f.must(f.SetValidConfig(t.Context(), Branch{cause.Repo, "main"}, []byte("#")))
	}
	f.must(f.Forget(t.Context(), gh.Repo{InstallationID: 1}))
	for _, table := range []string{"deliveries", "runs", "scores", "established_servers", "valid_configs"} {
		f.expect(`SELECT repository_id FROM `+table, "8")
	}
}

func TestAReleasedDatabaseMigratesWithItsJobs(t *testing.T) {
	dir := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, "referee.db"))
	old := fixture{t, &Store{db: db}}
	old.must(err)
	files, err := fs.Sub(migrations, "migrations")
	old.must(err)
	ours, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	old.must(err)
	_, err = ours.UpTo(t.Context(), 1)
	old.must(err)
	queues, err := rivermigrate.New(riversqlite.New(db), nil)
	old.must(err)
	_, err = queues.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	old.must(err)
	old.exec(`INSERT INTO deliveries VALUES ('push', 'pull_request', 1, x'', 1), ('guid', 'check_run', 1, x'', 2);
		INSERT INTO runs VALUES
			('done', 'push', 1, 2, 'example', 'server', 3, 'commit3', 'main', 10, x'7b7d', NULL, 5, 5),
			('running', 'guid', 1, 2, 'example', 'server', 3, 'commit3', 'main', 11, NULL, NULL, 5, NULL),
			('queued', 'push', 1, 2, 'example', 'server', 4, 'commit4', 'main', 0, NULL, NULL, 6, NULL);
		INSERT INTO established_servers VALUES (2, '.');
		INSERT INTO river_job (kind, args, state, max_attempts) VALUES
			('audit', jsonb('{"run_id": "running"}'), 'running', 13), ('open', jsonb('{"run_id": "queued"}'), 'available', 13)`)
	old.must(db.Close())

	f := open(t, dir)
	f.expect(availableJobs, "audit open")
	f.expect(`SELECT id FROM runs WHERE is_current ORDER BY id`, "queued running")
	f.expect(`SELECT report FROM runs WHERE id = 'done' UNION ALL SELECT path FROM established_servers`, "{} .")
	run, err := f.CurrentRun(t.Context(), 2, pull(3))
	if diff := cmp.Diff(Run{ID: "running", Cause: cause, Target: pull(3), Current: true, Rerun: true, CheckRunID: 11}, run); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestARunWhoseJobGaveUpGetsAnother(t *testing.T) {
	f := open(t, t.TempDir())
	f.track(cause, pull(3), Wish{})
	f.track(cause, pull(4), Wish{}) // This one waits for its turn.
	f.must(f.Track(t.Context(), cause, pull(5), Wish{}))
	f.exec(`UPDATE river_job SET state = 'discarded', finalized_at = created_at`)
	for range 2 {
		f.must(f.ResumeAbandoned(t.Context()))
		f.expect(`SELECT job.kind || pull_number FROM river_job job JOIN runs ON runs.id = args ->> 'run_id' WHERE state = 'available' ORDER BY 1`, "audit3 open5")
	}
}

func TestOpenRefusesANewerDatabase(t *testing.T) {
	dir := t.TempDir()
	f := open(t, dir)
	f.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
	f.must(f.Close())
	if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "run the newer release") {
		t.Errorf("got %v", err)
	}
}
