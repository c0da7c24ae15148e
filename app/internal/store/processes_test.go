package store

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// give marks the one job as taken by a process.
func (f fixture) give(processID string) *rivertype.JobRow {
	f.Helper()
	job, err := first(list(f.Context(), f.db, func(j *rivertype.JobRow) []any { return []any{&j.ID, &j.Attempt} },
		`UPDATE river_job SET state = 'running', attempt = attempt + 1, attempted_by = `+f.either(`jsonb_array('earlier', ?)`, `ARRAY['earlier', ?]`)+` RETURNING id, attempt`, processID))
	f.must(err)
	return &job
}

func (f fixture) beat() {
	f.Helper()
	f.must(f.Beat(f.Context(), 1))
}

func (f fixture) expectLease(ctx context.Context, want bool) {
	f.Helper()
	if taken, err := f.Lease(ctx, "a"); taken != want || err != nil {
		f.Errorf("the lease: %v, %v", taken, err)
	}
}

func TestASilentProcessLosesItsJobsAndLeases(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.must(f.Enqueue(f.Context(), LookJob{}))
		f.exec(`INSERT INTO processes VALUES ('other', 1, unixepoch() - 15); INSERT INTO leases (name, process_id) VALUES ('a', 'other')`)
		f.give("other")
		f.beat()
		f.beat()
		f.expect(availableJobs, "")
		f.expectLease(f.Context(), false)

		// If the database was away, this process was silent too, and is no judge until its next beat.
		f.exec(`UPDATE processes SET seen_at = unixepoch() - 45`)
		f.beat()
		f.expect(availableJobs, "")
		f.beat()
		f.expect(availableJobs, "look")
		f.expectLease(f.Context(), true)
	})
}

func TestAJobsWriteAfterAnOutageDoesNotMakeItsProcessAJudge(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.beat()
		f.beatAt -= 45
		f.exec(`UPDATE processes SET seen_at = seen_at - 45; INSERT INTO processes VALUES ('other', 1, unixepoch() - 45)`)
		f.must(f.Vouch(f.Context()))
		f.beat()
		f.expect(`SELECT count(*) FROM processes`, "2")
		f.beat()
		f.expect(`SELECT count(*) FROM processes`, "1")
	})
}

func TestTheHeartbeatGoesOnWhileJobsHaveEveryConnection(t *testing.T) {
	t.Parallel()
	busy := onPostgres(t)
	watcher := busy.open()
	for range defaultPoolSize {
		conn, err := busy.db.Conn(t.Context())
		busy.must(err)
		defer conn.Close()
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer cancel()
	beating.Go(func() { _ = busy.Beat(ctx, 1) }) // Its other chores wait for a connection.
	for alive := false; !alive; time.Sleep(10 * time.Millisecond) {
		var err error
		alive, err = first(column[bool](ctx, watcher.db, `SELECT TRUE FROM processes`))
		watcher.must(err)
	}
}

func TestALeaseDoesNotOutliveItsJobsAttempt(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.beat()
		f.must(f.Enqueue(f.Context(), LookJob{}))
		ctx, done := f.Claim(f.Context(), f.give(f.queue.ID()))
		f.expectLease(ctx, true)
		f.beat()
		f.expectLease(f.Context(), false)
		done()
		f.exec(`UPDATE river_job SET state = 'retryable'`)
		f.beat()
		f.expectLease(f.Context(), true)
	})
}

func TestAJobThatNeverReachedItsProcessIsResumed(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.must(f.Enqueue(f.Context(), LookJob{}))
		_, done := f.Claim(f.Context(), f.give(f.queue.ID()))
		f.beat()
		f.beat()
		done()
		f.beat()
		f.expect(availableJobs, "")
		f.beat()
		f.expect(availableJobs, "look")
	})
}

func TestLeavingHandsJobsBackAtNoCost(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.beat()
		f.must(f.Enqueue(f.Context(), LookJob{}))
		f.give(f.queue.ID())
		f.expectLease(f.Context(), true)
		f.must(f.Leave(f.Context()))
		f.expect(`SELECT attempt FROM river_job WHERE state = 'available'`, "0")
		f.expect(`SELECT id FROM processes UNION ALL SELECT name FROM leases`, "")
	})
}

func TestALostJobWritesNothing(t *testing.T) {
	onBoth(t, func(f fixture) {
		run := f.track(cause, pull(1), Wish{})
		f.exec(`DELETE FROM river_job WHERE kind != 'audit'`)
		f.beat()
		lost, done := f.Claim(f.Context(), f.give(f.queue.ID()))
		defer done()
		f.must(f.Vouch(lost))
		f.must(f.Bury(f.Context(), f.queue.ID()))
		f.give("other")

		second := func(_ bool, err error) error { return err }
		for name, err := range map[string]error{
			"Vouch": f.Vouch(lost), "Lease": second(f.Lease(lost, "a")), "Enqueue": f.Enqueue(lost, LookJob{}),
			"Track": f.Track(lost, cause, pull(2), Wish{}), "Untrack": f.Untrack(lost, cause, pull(1)), "Opened": f.Opened(lost, run, 9),
			"Decide": f.Decide(lost, run, Outcome{}), "Finish": f.Finish(lost, run.ID, false), "SetOverruledBy": f.SetOverruledBy(lost, run.ID, "x"),
			"ClearPolicy": f.ClearPolicy(lost, run.ID), "UsePolicy": second(f.UsePolicy(lost, run.ID, "x", true)),
			"SetValidConfig": f.SetValidConfig(lost, Branch{}, nil), "Establish": f.Establish(lost, run, []string{"."}), "Forget": f.Forget(lost, cause.Repo),
		} {
			if !errors.Is(err, ErrJobLost) {
				f.Errorf("%s gave %v", name, err)
			}
		}
		if f.beat(); !errors.Is(context.Cause(lost), ErrJobLost) {
			f.Errorf("the attempt was not stopped: %v", context.Cause(lost))
		}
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
	queue, err := f.NewQueue(&river.Config{
		ID: rand.Text(), Workers: workers, FetchPollInterval: time.Hour, Queues: map[string]river.QueueConfig{QuickQueue: {MaxWorkers: slots}},
	})
	f.must(err)
	f.beat()
	f.must(queue.Start(context.Background()))
	f.Cleanup(func() { f.must(queue.StopAndCancel(context.Background())) })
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
	sleeper.must(sleeper.Enqueue(t.Context(), LookJob{}))
	stale := sleeper.next(sleepers)
	sleeper.expectLease(stale.ctx, true)

	heir := sleeper.open()
	heirs := heir.work(1)
	heir.must(heir.Bury(t.Context(), sleeper.queue.ID()))
	fresh := heir.next(heirs)
	heir.expectLease(fresh.ctx, true)

	sleeper.must(sleeper.Release(stale.ctx, "a"))
	stale.end()
	sleeper.must(sleeper.queue.Stop(t.Context()))
	heir.must(heir.Vouch(fresh.ctx))
	heir.expect(`SELECT name FROM leases`, "a")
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
	_, err := web.NewQueue(&river.Config{FetchCooldown: time.Hour, FetchPollInterval: time.Hour, Test: river.TestConfig{Time: fastClock{}}})
	web.must(err)
	for range 3 {
		web.must(web.Enqueue(t.Context(), LookJob{}))
		worker.next(attempts).end()
	}
}

func TestAJobThatCloselyFollowsAnotherWakesItsOwnProcess(t *testing.T) {
	onBoth(t, func(f fixture) {
		attempts := f.work(neverFull)
		_, err := f.NewQueue(&river.Config{FetchCooldown: time.Hour, FetchPollInterval: time.Hour})
		f.must(err)
		for range 4 {
			f.must(f.Enqueue(f.Context(), LookJob{}))
			f.next(attempts).end()
		}
	})
}

func TestBacklogsCountWhatWaitsInTheQueueAndInLine(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.track(cause, pull(1), Wish{})
		f.track(cause, pull(2), Wish{})
		f.exec(`UPDATE runs SET created_at = created_at - 600`)
		backlogs, err := f.Backlogs(f.Context())
		f.must(err)
		if audits, quick := backlogs[0], backlogs[1]; audits.Waiting != 2 || audits.Age < 10*time.Minute || quick.Waiting != 2 || quick.Age >= 10*time.Minute {
			f.Errorf("got %+v", backlogs)
		}
	})
}
