package store

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/queue"
)

// together has each of some processes do something at the same moment.
func (f fixture) together(processes []fixture, do func(i int, process fixture) error) {
	f.Helper()
	var all sync.WaitGroup
	for i, process := range processes {
		all.Go(func() {
			if err := do(i, process); err != nil {
				f.Error(err)
			}
		})
	}
	all.Wait()
}

// crowd gives several users of the database: processes where it allows them, and otherwise goroutines.
func (f fixture) crowd() (processes []fixture) {
	other := f
	if !f.db.Serial() {
		other = f.open()
	}
	return []fixture{f, other, f, other, f, other}
}

func TestOfThoseWhoDoTheSameAtOnceOneDoesIt(t *testing.T) {
	onBoth(t, func(f fixture) {
		crowd := f.crowd()
		for _, do := range []func(int, fixture) error{
			func(_ int, p fixture) error { _, err := p.Receive(f.Context(), delivery); return err },
			func(_ int, p fixture) error { return p.queue.QueueRecovery(f.Context(), time.Hour) },
			func(_ int, p fixture) error { return p.Track(f.Context(), cause, pull(1), RunOptions{}) },
		} {
			f.together(crowd, do)
		}
		f.Expect(availableJobs, "look recover open")

		f.Exec(`DELETE FROM river_job`)
		f.together(crowd, func(_ int, p fixture) error { return p.queue.ResumeAbandoned(f.Context()) })
		run, err := currentRun(f.Context(), f.db, cause.Repo.ID, pull(1))
		f.Must(err)
		f.together(crowd, func(_ int, p fixture) error { return p.Opened(f.Context(), run, 1) })
		f.together(crowd, func(_ int, p fixture) error { return p.Finish(f.Context(), run.ID, queue.SuggestJob{RunID: run.ID}) })
		f.Expect(availableJobs, "open audit suggest")

		f.together(crowd, func(_ int, p fixture) error {
			return p.queue.Pace(f.Context(), 1, []queue.Job{LookJob{}, LookJob{}, LookJob{}, LookJob{}})
		})
		f.Expect(`SELECT count(*) FROM river_job WHERE state = 'scheduled'`, fmt.Sprint(4*len(crowd)-20)) // The first twenty go at once.
	})
}

func TestRunsAndTurnsStayInOrderWhateverOverlaps(t *testing.T) {
	onBoth(t, func(f fixture) {
		crowd := f.crowd()
		f.Must(f.queue.Heartbeat(f.Context(), 2))
		for round := range uint64(25) {
			f.together(crowd, func(i int, p fixture) error { return p.doAnything(rand.New(rand.NewPCG(round, uint64(i)))) })
			for _, wrong := range []string{
				`SELECT 'too many turns' FROM runs WHERE turn = 'taken' GROUP BY installation_id HAVING count(*) > 2`,
				`SELECT 'a turn unused' FROM runs WHERE turn != '' GROUP BY installation_id HAVING count(*) FILTER (WHERE turn = 'taken') < 2 AND max(turn) = 'waiting'`,
				`SELECT 'a job twice' FROM river_job GROUP BY kind, args ->> 'run_id' HAVING count(*) > 1`,
				`SELECT 'never cancelled' FROM runs WHERE NOT is_current AND finished_at IS NULL
					AND id NOT IN (SELECT args ->> 'run_id' FROM river_job WHERE kind = 'cancel')`,
			} {
				f.Expect(wrong, "")
			}
		}
	})
}

// doAnything does what some job might, in a repository that now and then changes hands.
func (f fixture) doAnything(dice *rand.Rand) error {
	ctx, cause, target := f.Context(), cause, pull(1+dice.IntN(6))
	target.HeadSHA = fmt.Sprint("commit", dice.IntN(3))
	if dice.IntN(8) == 0 {
		cause.Repo.InstallationID++
	}
	switch dice.IntN(10) {
	case 0:
		return f.Untrack(ctx, cause, target)
	case 1:
		return f.Rejudge(ctx, cause, "main", fmt.Sprint(dice.IntN(2)), false)
	}
	if err := f.Track(ctx, cause, target, RunOptions{}); err != nil {
		return err
	}
	run, err := currentRun(ctx, f.db, cause.Repo.ID, target)
	if err != nil || run.ID == "" {
		return err
	}
	if err := f.Opened(ctx, run, 1); err != nil || dice.IntN(3) > 0 {
		return err
	}
	return f.Decide(ctx, run, Outcome{Report: []byte("{}")})
}
