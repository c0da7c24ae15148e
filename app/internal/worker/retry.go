package worker

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/metrics"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
)

// What a repository does wrong is a result, and is never tried again. Only a fault of ours or of
// GitHub's is an error.

// MaxAttempts keeps a job trying through three days of GitHub's trouble.
const MaxAttempts = 85

// Backoff doubles the wait after each error, from a second to an hour. A crash adds no error.
type Backoff struct{}

// NextRetry gives the time of a failed job's next attempt.
func (Backoff) NextRetry(job *rivertype.JobRow) time.Time {
	const maxDoublings = 12
	wait := min(time.Second<<min(len(job.Errors), maxDoublings), time.Hour)
	return time.Now().Add(wait - rand.N(wait/4))
}

// errNotYet puts a job off until another has got further.
var errNotYet = errors.New("waiting for another job")

// finishAttempt counts an attempt, and gives River its answer.
func (w *Worker) finishAttempt(ctx context.Context, t *task, err error) error {
	result := metrics.JobDone
	err = w.resultFor(ctx, t, err)
	if _, snoozed := errors.AsType[*rivertype.JobSnoozeError](err); snoozed {
		result = metrics.JobDeferred
	} else if err != nil {
		result = metrics.JobFailed
	}
	w.Metrics.Attempted(t.job.Kind, result)
	t.log.Debug("attempt ended", "job", t.job.Kind, "attempt", t.job.Attempt, "result", result)
	return err
}

// resultFor tells River what to make of a job's error. Waiting uses up no attempt.
func (w *Worker) resultFor(ctx context.Context, t *task, err error) error {
	if _, snoozed := errors.AsType[*rivertype.JobSnoozeError](err); err == nil || snoozed {
		return err
	}
	if errors.Is(err, queue.ErrJobLost) || errors.Is(context.Cause(ctx), queue.ErrJobLost) {
		t.log.Warn("attempt given up", "job", t.job.Kind, "error", queue.ErrJobLost)
		return river.JobSnooze(0)
	}
	if wait, limited := gh.RetryAfter(err); limited {
		t.log.Info("waiting out a rate limit", "job", t.job.Kind, "wait", wait)
		return river.JobSnooze(wait)
	}
	if stopping := errors.Is(ctx.Err(), context.Canceled); stopping {
		t.log.Info("handed back", "job", t.job.Kind)
		return river.JobSnooze(0)
	}
	if errors.Is(err, errNotYet) {
		return river.JobSnooze(time.Second / 2)
	}
	if errors.Is(err, gh.ErrNoAccess) {
		// The event that tells of an uninstall can be lost, or come before others.
		if gone, err := w.forgetIfGone(ctx, t); gone {
			return err
		}
	}
	t.log.Warn("attempt failed", "job", t.job.Kind, "attempt", t.job.Attempt, "of", t.job.MaxAttempts, "error", err)
	return err
}

// watchFor is how long the API is given to show what an event has told.
const watchFor = 30 * time.Minute

// lookAgain repeats a job at doubling intervals, out of the way of other jobs. The API may lag
// behind the job's event, or the event may be late, and only time tells which.
func (w *Worker) lookAgain(ctx context.Context, t *task, job queue.Job) error {
	switch age := t.age(); {
	case t.job.Queue != queue.WatchQueue:
		return w.Queue.Watch(ctx, job)
	case age < watchFor:
		return river.JobSnooze(max(age, time.Second))
	}
	return nil
}

// withLease does work under a lease, which one job of all processes has at a time.
func (w *Worker) withLease(ctx context.Context, t *task, name string, work func() error) (err error) {
	const longestWait = time.Second / 2
	for wait := 10 * time.Millisecond; ; wait *= 2 {
		// If this were cancelled half way, nobody would know whether there is a lease to give back.
		taken, err := w.Queue.Lease(context.WithoutCancel(ctx), name)
		if err != nil {
			w.release(ctx, t, name) // Only the answer may have been lost.
			return err
		}
		if taken {
			break
		}
		if wait > longestWait {
			return errNotYet
		}
		time.Sleep(wait)
	}
	defer w.release(ctx, t, name)
	return work()
}

// release insists, since a lease that a live process keeps would stop its subject for good.
func (w *Worker) release(ctx context.Context, t *task, name string) {
	for {
		err := w.Queue.Release(context.WithoutCancel(ctx), name)
		if err == nil || errors.Is(ctx.Err(), context.Canceled) {
			return
		}
		t.log.Warn("a lease could not be given back", "lease", name, "error", err)
		time.Sleep(time.Second)
	}
}
