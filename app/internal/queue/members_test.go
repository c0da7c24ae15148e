package queue

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// give marks the one job as taken by a process.
func (f fixture) give(processID string) *rivertype.JobRow {
	f.Helper()
	job, err := db.First(db.List(f.Context(), f.db, func(j *rivertype.JobRow) []any { return []any{&j.ID, &j.Attempt} },
		`UPDATE river_job SET state = 'running', attempt = attempt + 1, attempted_by = `+f.Either(`jsonb_array('earlier', ?)`,
			`ARRAY['earlier', ?]`)+` RETURNING id, attempt`, processID))
	f.Must(err)
	return &job
}

func (f fixture) beat() {
	f.Helper()
	f.Must(f.Heartbeat(f.Context(), 1))
}

func (f fixture) expectLease(ctx context.Context, want bool) {
	f.Helper()
	if taken, err := f.Lease(ctx, "a"); taken != want || err != nil {
		f.Errorf("the lease: %v, %v", taken, err)
	}
}

func TestASilentProcessLosesItsJobsAndLeases(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.Must(f.Enqueue(f.Context(), LookJob{}))
		f.Exec(`INSERT INTO processes VALUES ('other', 1, unixepoch() - 15); INSERT INTO leases (name, process_id) VALUES ('a', 'other')`)
		f.give("other")
		f.beat()
		f.beat()
		f.Expect(availableJobs, "")
		f.expectLease(f.Context(), false)

		// If the database was away, this process was silent too, and is no judge until its next beat.
		f.Exec(`UPDATE processes SET seen_at = unixepoch() - 45`)
		f.beat()
		f.Expect(availableJobs, "")
		f.beat()
		f.Expect(availableJobs, "look")
		f.expectLease(f.Context(), true)
	})
}

func TestAJobsWriteAfterAnOutageDoesNotMakeItsProcessAJudge(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.beat()
		f.beatAt -= 45
		f.Exec(`UPDATE processes SET seen_at = seen_at - 45; INSERT INTO processes VALUES ('other', 1, unixepoch() - 45)`)
		f.Must(f.CheckOwnership(f.Context()))
		f.beat()
		f.Expect(`SELECT count(*) FROM processes`, "2")
		f.beat()
		f.Expect(`SELECT count(*) FROM processes`, "1")
	})
}

func TestTheHeartbeatGoesOnWhileJobsHaveEveryConnection(t *testing.T) {
	t.Parallel()
	busy := onPostgres(t)
	watcher := busy.open()
	for range busy.db.Stats().MaxOpenConnections {
		conn, err := busy.db.Conn(t.Context())
		busy.Must(err)
		defer conn.Close()
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer cancel()
	beating.Go(func() { _ = busy.Heartbeat(ctx, 1) }) // Its other chores wait for a connection.
	for alive := false; !alive; time.Sleep(10 * time.Millisecond) {
		var err error
		alive, err = db.Value[bool](ctx, watcher.db, `SELECT TRUE FROM processes`)
		watcher.Must(err)
	}
}

func TestALeaseDoesNotOutliveItsJobsAttempt(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.beat()
		f.Must(f.Enqueue(f.Context(), LookJob{}))
		ctx, done := f.Claim(f.Context(), f.give(f.client.ID()))
		f.expectLease(ctx, true)
		f.beat()
		f.expectLease(f.Context(), false)
		done()
		f.Exec(`UPDATE river_job SET state = 'retryable'`)
		f.beat()
		f.expectLease(f.Context(), true)
	})
}

func TestAJobThatNeverReachedItsProcessIsResumed(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.Must(f.Enqueue(f.Context(), LookJob{}))
		_, done := f.Claim(f.Context(), f.give(f.client.ID()))
		f.beat()
		f.beat()
		done()
		f.beat()
		f.Expect(availableJobs, "")
		f.beat()
		f.Expect(availableJobs, "look")
	})
}

func TestLeavingHandsJobsBackAtNoCost(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.beat()
		f.Must(f.Enqueue(f.Context(), LookJob{}))
		f.give(f.client.ID())
		f.expectLease(f.Context(), true)
		f.Must(f.Leave(f.Context()))
		f.Expect(`SELECT attempt FROM river_job WHERE state = 'available'`, "0")
		f.Expect(`SELECT id FROM processes UNION ALL SELECT name FROM leases`, "")
	})
}

// started is an attempt that goes on until it is ended.
type started struct {
	ctx context.Context
	end func()
}

// neverFull matters to a test of notices, since a queue that was full looks again when a job ends.
const neverFull = 10

// work has the fixture's process take LookJobs. It does not poll, so only a notice can wake it.
func (f fixture) work(slots int) <-chan started {
	attempts, workers := make(chan started, 1), river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[LookJob]) error {
		claimed, done := f.Claim(ctx, job.JobRow)
		defer done()
		ctx, end := context.WithCancel(ctx)
		attempts <- started{claimed, end}
		<-ctx.Done()
		return nil
	}))
	queue, err := f.Connect(&river.Config{
		ID: rand.Text(), Workers: workers, FetchPollInterval: time.Hour, Queues: map[string]river.QueueConfig{QuickQueue: {MaxWorkers: slots}},
	})
	f.Must(err)
	f.beat()
	f.Must(queue.Start(context.Background()))
	f.Cleanup(func() { f.Must(queue.StopAndCancel(context.Background())) })
	return attempts
}

func (f fixture) next(attempts <-chan started) started {
	f.Helper()
	select {
	case attempt := <-attempts:
		return attempt
	case <-time.After(time.Minute):
		f.Fatal("the process was not woken")
		return started{}
	}
}

func TestAProcessThatWakesCannotEndTheAttemptOfAnother(t *testing.T) {
	t.Parallel()
	sleeper := onPostgres(t)
	sleepers := sleeper.work(1)
	sleeper.Must(sleeper.Enqueue(t.Context(), LookJob{}))
	stale := sleeper.next(sleepers)
	sleeper.expectLease(stale.ctx, true)

	heir := sleeper.open()
	heirs := heir.work(1)
	heir.Must(heir.RequeueDead(t.Context(), sleeper.client.ID()))
	fresh := heir.next(heirs)
	heir.expectLease(fresh.ctx, true)

	sleeper.Must(sleeper.Release(stale.ctx, "a"))
	stale.end()
	sleeper.Must(sleeper.client.Stop(t.Context()))
	heir.Must(heir.CheckOwnership(fresh.ctx))
	heir.Expect(`SELECT name FROM leases`, "a")
}

// fastClock is a day ahead.
type fastClock struct{}

func (fastClock) Now() time.Time         { return time.Now().Add(24 * time.Hour) }
func (c fastClock) NowOrNil() *time.Time { return new(c.Now()) }

func TestEachJobWakesAnotherMachineWhateverTheSendersClock(t *testing.T) {
	t.Parallel()
	worker := onPostgres(t)
	attempts, web := worker.work(neverFull), worker.open()
	// River sends one notice of its own in each cooldown.
	_, err := web.Connect(&river.Config{FetchCooldown: time.Hour, FetchPollInterval: time.Hour, Test: river.TestConfig{Time: fastClock{}}})
	web.Must(err)
	for range 3 {
		web.Must(web.Enqueue(t.Context(), LookJob{}))
		worker.next(attempts).end()
	}
}

func TestAJobThatCloselyFollowsAnotherWakesItsOwnProcess(t *testing.T) {
	onBoth(t, func(f fixture) {
		attempts := f.work(neverFull)
		_, err := f.Connect(&river.Config{FetchCooldown: time.Hour, FetchPollInterval: time.Hour})
		f.Must(err)
		for range 4 {
			f.Must(f.Enqueue(f.Context(), LookJob{}))
			f.next(attempts).end()
		}
	})
}

func TestBackgroundJobsAreSpacedAfterABurst(t *testing.T) {
	onBoth(t, func(f fixture) {
		for range backgroundBurst + 2 {
			f.Must(f.Pace(f.Context(), 1, []Job{LookJob{}}))
		}
		f.Expect(`SELECT count(DISTINCT scheduled_at) FROM river_job WHERE state = 'scheduled'`, "2")
	})
}

func TestTheOnlyProcessResumesTheJobsOfADeadProcessAndRefusesALiveOnes(t *testing.T) {
	dir := t.TempDir()
	f := onSQLite(t, dir)
	f.Must(f.Enqueue(t.Context(), LookJob{}))
	f.Exec(`UPDATE river_job SET state = 'running'`)
	if _, err := db.OpenSQLite(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second process got %v", err)
	}
	f.Expect(availableJobs, "")
	f.Must(f.db.Close())
	f = onSQLite(t, dir)
	f.Must(f.RequeueAll(t.Context()))
	f.Expect(availableJobs, "look")
}
