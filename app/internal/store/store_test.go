package store

import (
	"fmt"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
)

var (
	cause    = Cause{Delivery: "guid", Repo: gh.Repo{InstallationID: 1, ID: 2, Owner: "example", Name: "server"}}
	delivery = Delivery{Cause: cause, Event: "pull_request", Jobs: []queue.Job{LookJob{Cause: cause, Target: pull(3)}}}
)

func pull(number int) Target {
	return Target{Kind: KindPull, Pull: number, HeadSHA: fmt.Sprint("commit", number), BaseRef: "main"}
}

const availableJobs = `SELECT kind FROM river_job WHERE state = 'available' ORDER BY id`

func TestReceiveIsAllOrNothingAndOnce(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.Exec(`ALTER TABLE river_job RENAME TO out_of_reach`)
		if _, err := f.Receive(f.Context(), delivery); err == nil {
			f.Error("a delivery was taken without its job")
		}
		f.Exec(`ALTER TABLE out_of_reach RENAME TO river_job`)
		for _, want := range []bool{true, false} {
			if fresh, err := f.Receive(f.Context(), delivery); fresh != want || err != nil {
				f.Errorf("got %v, %v", fresh, err)
			}
		}
		f.Expect(availableJobs, "look")
	})
}

func TestInstallationsTakeTurns(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.Must(f.queue.Heartbeat(f.Context(), 2))
		busy := []Run{f.track(cause, pull(1), RunOptions{}), f.track(cause, pull(2), RunOptions{})}
		f.track(cause, pull(3), RunOptions{Background: true})
		busy = append(busy, f.track(cause, pull(4), RunOptions{}), f.track(cause, pull(5), RunOptions{}))
		f.track(Cause{"other", gh.Repo{InstallationID: 7, ID: 8}}, pull(100), RunOptions{})
		for _, run := range busy {
			f.Must(f.Decide(f.Context(), run, Outcome{Report: []byte("{}")}))
		}
		f.Expect(`SELECT pull_number FROM river_job JOIN runs ON runs.id = args ->> 'run_id' WHERE river_job.kind = 'audit' ORDER BY river_job.id`, "1 2 100 4 5 3")
	})
}

func TestAPolicyThatChangesDuringAnAuditIsNotMissed(t *testing.T) {
	onBoth(t, func(f fixture) {
		reading, judged := f.track(cause, pull(1), RunOptions{}), f.track(cause, pull(2), RunOptions{})
		use := func(run Run, digest string, want bool) {
			f.Helper()
			if used, err := f.UsePolicy(f.Context(), run.ID, digest, true); used != want || err != nil {
				f.Errorf("pull request %d with the %s policy: %v, %v", run.Pull, digest, used, err)
			}
		}
		use(judged, "old", true)
		f.Must(f.Rejudge(f.Context(), cause, "main", "new", false))
		use(reading, "old", false)
		use(reading, "new", true)
		f.Expect(`SELECT pull_number FROM runs WHERE NOT is_current`, "2")
	})
}

func TestForgetLeavesNothingOfAnInstallationAndAllOfAnother(t *testing.T) {
	onBoth(t, func(f fixture) {
		for _, cause := range []Cause{cause, {"other", gh.Repo{InstallationID: 7, ID: 8}}} {
			run := f.track(cause, pull(1), RunOptions{})
			f.Must(f.Decide(f.Context(), run, Outcome{Scores: []Score{{Server: "notes", Value: 90}}}))
			f.Must(f.Establish(f.Context(), run, []string{"."}))
			f.Must(f.SetValidConfig(f.Context(), Branch{cause.Repo, "main"}, []byte("#")))
		}
		f.Must(f.Forget(f.Context(), gh.Repo{InstallationID: 1}))
		for _, table := range []string{"deliveries", "runs", "scores", "established_servers", "valid_configs"} {
			f.Expect(`SELECT repository_id FROM `+table, "8")
		}
	})
}

func TestARunWhoseJobGaveUpGetsAnother(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.track(cause, pull(3), RunOptions{})
		f.track(cause, pull(4), RunOptions{}) // This one waits for its turn.
		f.Must(f.Track(f.Context(), cause, pull(5), RunOptions{}))
		f.Exec(`UPDATE river_job SET state = 'discarded', finalized_at = created_at`)
		for range 2 {
			f.Must(f.queue.ResumeAbandoned(f.Context()))
			f.Expect(`SELECT job.kind || pull_number FROM river_job job JOIN runs ON runs.id = args ->> 'run_id' WHERE state = 'available' ORDER BY 1`, "audit3 open5")
		}
	})
}
