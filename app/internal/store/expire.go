package store

import (
	"context"
	"database/sql"
	"time"
)

const (
	// expiryBatch keeps each transaction short, since on SQLite webhooks wait for it.
	expiryBatch = 100
	// deliveryRetention is well beyond the three days in which GitHub can repeat a delivery.
	deliveryRetention = 7 * 24 * time.Hour
)

// Each of these deletes a batch of rows that are older than a number of seconds.
const (
	// A current run may show an old one's verdict, or pass by an acceptance that is recorded on an old one.
	expireRuns = `DELETE FROM runs WHERE id IN (SELECT id FROM runs AS past
		WHERE retired_at < unixepoch() - ? AND NOT is_current AND finished_at IS NOT NULL AND NOT EXISTS (
			SELECT 1 FROM runs AS live WHERE live.repository_id = past.repository_id AND live.head_sha = past.head_sha AND live.is_current
				AND (live.overruled_by = past.id OR past.accepted_by != ''))
		ORDER BY retired_at LIMIT ?)`
	// Whoever has pushed to a pull request must not accept it, however long ago that was.
	expireDeliveries = `DELETE FROM deliveries WHERE guid IN (SELECT guid FROM deliveries AS past
		WHERE received_at < unixepoch() - ? AND NOT EXISTS (SELECT 1 FROM runs WHERE delivery_guid = past.guid)
			AND (pusher = '' OR NOT EXISTS (SELECT 1 FROM runs WHERE repository_id = past.repository_id AND pull_number = past.pull_number))
		LIMIT ?)`
)

// expireConfigs deletes a batch of the configs of branches that no run names any more.
const expireConfigs = `DELETE FROM valid_configs WHERE (installation_id, repository_id, branch) IN (
	SELECT installation_id, repository_id, branch FROM valid_configs AS kept
	WHERE repository_id != 0 AND NOT EXISTS (SELECT 1 FROM runs WHERE repository_id = kept.repository_id AND base_ref = kept.branch) LIMIT ?)`

// Expire deletes the finished runs that stopped speaking for their subjects longer ago than
// retention, or none if that is zero. Then it deletes what only they needed. It counts the runs.
func (s *Store) Expire(ctx context.Context, retention time.Duration) (runs int, err error) {
	if retention > 0 {
		if runs, err = s.deleteInBatches(ctx, expireRuns, seconds(retention)); err != nil {
			return runs, err
		}
	}
	if runs > 0 {
		if _, err := s.deleteInBatches(ctx, expireConfigs); err != nil {
			return runs, err
		}
	}
	_, err = s.deleteInBatches(ctx, expireDeliveries, seconds(deliveryRetention))
	return runs, err
}

// deleteInBatches adds the batch's size to args.
func (s *Store) deleteInBatches(ctx context.Context, statement string, args ...any) (total int, err error) {
	for {
		var deleted []int
		err := s.inTx(ctx, "expiry", func(tx *sql.Tx) (err error) {
			deleted, err = column[int](ctx, tx, statement+` RETURNING 1`, append(args, expiryBatch)...)
			return err
		})
		if err != nil {
			return total, err
		}
		if total += len(deleted); len(deleted) < expiryBatch {
			return total, nil
		}
	}
}
