package store

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/riverqueue/river/rivertype"

	"github.com/mcp-referee/mcp-referee/app/internal/queue"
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

func TestALostJobWritesNothing(t *testing.T) {
	onBoth(t, func(f fixture) {
		run := f.track(cause, pull(1), RunOptions{})
		f.Exec(`DELETE FROM river_job WHERE kind != 'audit'`)
		f.beat()
		lost, done := f.queue.Claim(f.Context(), f.give(f.processID))
		defer done()
		f.Must(f.queue.CheckOwnership(lost))
		f.Must(f.queue.RequeueDead(f.Context(), f.processID))
		f.give("other")

		second := func(_ bool, err error) error { return err }
		for name, err := range map[string]error{
			"CheckOwnership": f.queue.CheckOwnership(lost), "Lease": second(f.queue.Lease(lost, "a")), "Enqueue": f.queue.Enqueue(lost, LookJob{}),
			"Track": f.Track(lost, cause, pull(2), RunOptions{}), "Untrack": f.Untrack(lost, cause, pull(1)), "Opened": f.Opened(lost, run, 9),
			"Decide": f.Decide(lost, run, Outcome{}), "Finish": f.Finish(lost, run.ID), "SetOverruledBy": f.SetOverruledBy(lost, run.ID, "x"),
			"ClearPolicy": f.ClearPolicy(lost, run.ID), "UsePolicy": second(f.UsePolicy(lost, run.ID, "x", true)),
			"SetValidConfig": f.SetValidConfig(lost, Branch{}, nil), "Establish": f.Establish(lost, run, []string{"."}), "Forget": f.Forget(lost, cause.Repo),
		} {
			if !errors.Is(err, queue.ErrJobLost) {
				f.Errorf("%s gave %v", name, err)
			}
		}
		if f.beat(); !errors.Is(context.Cause(lost), queue.ErrJobLost) {
			f.Errorf("the attempt was not stopped: %v", context.Cause(lost))
		}
	})
}

func TestBacklogsCountWhatWaitsInTheQueueAndInLine(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.track(cause, pull(1), RunOptions{})
		f.track(cause, pull(2), RunOptions{})
		f.Exec(`UPDATE runs SET created_at = created_at - 600`)
		backlogs, err := f.queue.Backlogs(f.Context())
		f.Must(err)
		if audits, quick := backlogs[0], backlogs[1]; audits.Waiting != 2 || audits.Age < 10*time.Minute || quick.Waiting != 2 || quick.Age >= 10*time.Minute {
			f.Errorf("got %+v", backlogs)
		}
	})
}
