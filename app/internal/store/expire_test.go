package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

const day = 24 * time.Hour

func (f fixture) passTime(duration time.Duration) {
	f.Exec(`UPDATE runs SET created_at = created_at - ?, retired_at = retired_at - ?`, db.Seconds(duration), db.Seconds(duration))
	f.Exec(`UPDATE deliveries SET received_at = received_at - ?, needed_at = needed_at - ?`, db.Seconds(duration), db.Seconds(duration))
}

func (f fixture) expectExpired(retention time.Duration, want int) {
	f.Helper()
	if runs, err := f.Expire(f.Context(), retention); runs != want || err != nil {
		f.Errorf("%d runs expired, not %d: %v", runs, want, err)
	}
}

func (f fixture) finished(cause Cause, target Target) Run {
	run := f.track(cause, target, RunOptions{Again: true})
	_, err := f.OpenPage(f.Context(), run.ID)
	f.Must(err)
	f.Must(f.Finish(f.Context(), run.ID))
	return run
}

func TestOnlyRunsThatNothingNeedsExpire(t *testing.T) {
	onBoth(t, func(f fixture) {
		const closed, open, unfinished, accepted, overruling, justClosed = 1, 2, 3, 4, 5, 6
		ctx, stacked := f.Context(), pull(closed)
		stacked.BaseRef = "stacked"
		for _, branch := range []string{"main", "stacked"} {
			f.Must(f.SetValidConfig(ctx, Branch{cause.Repo, branch}, []byte("#")))
		}
		for guid, number := range map[string]int{"push to closed": closed, "push to open": open, "other": 0} {
			_, err := f.Receive(ctx, Delivery{Cause: Cause{guid, cause.Repo}, Pull: number, Pusher: "someone"})
			f.Must(err)
		}
		f.Must(f.Establish(ctx, f.finished(Cause{"push to closed", cause.Repo}, stacked), []string{"."}))
		f.track(cause, pull(unfinished), RunOptions{})
		f.Must(f.Accept(ctx, cause, f.finished(cause, pull(accepted)), "admin", true))
		shown := f.finished(cause, pull(overruling))
		f.Must(f.SetOverruledBy(ctx, f.finished(cause, pull(overruling)).ID, shown.ID))
		f.finished(cause, pull(open))
		f.finished(cause, pull(justClosed))
		f.Must(f.Untrack(ctx, cause, pull(closed)))
		f.Must(f.Untrack(ctx, cause, pull(unfinished)))
		f.passTime(2 * day)
		f.expectExpired(30*day, 0)
		f.Expect(`SELECT count(*) FROM deliveries`, "4")

		f.passTime(29 * day)
		f.Must(f.Untrack(ctx, cause, pull(justClosed)))
		f.expectExpired(0, 0)
		f.expectExpired(30*day, 1)
		f.Expect(`SELECT pull_number FROM runs ORDER BY 1`, "2 3 4 4 5 5 6")
		f.Expect(`SELECT count(*) FROM pages`, "5")
		f.passTime(deliveryRetention + day)
		f.expectExpired(0, 0)
		f.Expect(`SELECT guid FROM deliveries ORDER BY 1`, "guid push to open")
		f.Expect(`SELECT branch FROM valid_configs UNION ALL SELECT path FROM established_servers`, "main .")
	})
}

func TestExpiryGoesOnPastOneBatch(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.finished(cause, pull(1))
		f.Exec(`WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < ?)
			INSERT INTO runs (id, delivery_guid, installation_id, repository_id, repository_owner, repository_name, pull_number, head_sha, base_ref,
				created_at, finished_at, retired_at)
			SELECT 'old' || n, 'guid', 1, 2, '', '', n, '', '', 1, 1, 1 FROM counted`, 2*expiryBatch+1)
		f.expectExpired(day, 2*expiryBatch+1)
		f.Expect(`SELECT count(*) FROM runs`, "1")
	})
}

func TestADeliveryThatIsNeededStandsInNoLaterBatchsWay(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.finished(cause, pull(1))
		const needed = 2*expiryBatch + 1
		f.Exec(`WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < ?)
			INSERT INTO deliveries (guid, event, installation_id, repository_id, pull_number, pusher, payload, received_at)
			SELECT 'old' || n, '', 1, 2, CASE WHEN n <= ? THEN 1 ELSE 9 END, 'someone', payload, n FROM counted, deliveries`, 2*needed, needed)
		f.expectExpired(day, 0)
		f.Expect(`SELECT count(*) FROM deliveries WHERE guid != 'guid'`, fmt.Sprint(needed))
		f.Expect(`SELECT count(*) FROM deliveries WHERE needed_at > unixepoch() - 3600`, fmt.Sprint(needed))
	})
}
