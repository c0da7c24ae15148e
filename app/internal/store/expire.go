package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

const (
	// expiryBatch keeps each transaction short, since on SQLite webhooks wait for it.
	expiryBatch = 100
	// deliveryRetention is well beyond the three days in which GitHub can repeat a delivery.
	deliveryRetention = 7 * 24 * time.Hour
)

// expireRuns deletes a batch of the runs that were retired more than a number of seconds ago.
// A current run may show an old one's verdict, or pass by an acceptance that is recorded on an old one.
const expireRuns = `DELETE FROM runs WHERE id IN (SELECT id FROM runs AS past
	WHERE retired_at < unixepoch() - ? AND NOT is_current AND finished_at IS NOT NULL AND NOT EXISTS (
		SELECT 1 FROM runs AS live WHERE live.repository_id = past.repository_id AND live.head_sha = past.head_sha AND live.is_current
			AND (live.overruled_by = past.id OR past.accepted_by != ''))
	ORDER BY retired_at LIMIT ?) RETURNING 1`

// expireConfigs deletes a batch of the configs of branches that no run names any more.
const expireConfigs = `DELETE FROM valid_configs WHERE (installation_id, repository_id, branch) IN (
	SELECT installation_id, repository_id, branch FROM valid_configs AS kept
	WHERE repository_id != 0 AND NOT EXISTS (SELECT 1 FROM runs WHERE repository_id = kept.repository_id AND base_ref = kept.branch) LIMIT ?) RETURNING 1`

// Most old deliveries are still needed. Each of those is put off for another deliveryRetention, or
// every batch would have to read past them all.
const (
	dueDeliveries = `guid IN (SELECT guid FROM deliveries WHERE coalesce(needed_at, received_at) < unixepoch() - ?
		ORDER BY coalesce(needed_at, received_at) LIMIT ?)`
	// Whoever has pushed to a pull request must not accept it, however long ago that was.
	isNeeded = `(EXISTS (SELECT 1 FROM runs WHERE delivery_guid = deliveries.guid)
		OR pusher != '' AND EXISTS (SELECT 1 FROM runs WHERE repository_id = deliveries.repository_id AND pull_number = deliveries.pull_number))`
	renewDeliveries  = `UPDATE deliveries SET needed_at = unixepoch() WHERE ` + dueDeliveries + ` AND ` + isNeeded + ` RETURNING 1`
	expireDeliveries = `DELETE FROM deliveries WHERE ` + dueDeliveries + ` AND NOT ` + isNeeded + ` RETURNING 1`
)

// Expire deletes the finished runs that stopped being current longer ago than
// retention, or none if that is zero. Then it deletes what only they needed. It counts the runs.
func (s *Store) Expire(ctx context.Context, retention time.Duration) (runs int, err error) {
	if retention > 0 {
		if runs, err = s.inBatches(ctx, []any{db.Seconds(retention), expiryBatch}, expireRuns); err != nil {
			return runs, err
		}
	}
	if runs > 0 {
		if _, err := s.inBatches(ctx, []any{expiryBatch}, expireConfigs); err != nil {
			return runs, err
		}
	}
	_, err = s.inBatches(ctx, []any{db.Seconds(deliveryRetention), expiryBatch}, renewDeliveries, expireDeliveries)
	return runs, err
}

// inBatches repeats some statements, each in a transaction of its own, until they touch no row. It counts the rows.
func (s *Store) inBatches(ctx context.Context, args []any, statements ...string) (total int, err error) {
	for before := -1; total > before; {
		before = total
		for _, statement := range statements {
			var touched []int
			err := s.db.InTx(ctx, "expiry", func(tx *sql.Tx) (err error) {
				touched, err = db.Column[int](ctx, tx, statement, args...)
				return err
			})
			if err != nil {
				return total, err
			}
			total += len(touched)
		}
	}
	return total, nil
}
