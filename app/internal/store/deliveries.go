package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

// Delivery is a verified webhook delivery, reduced to what it calls for.
type Delivery struct {
	Cause
	Event string
	// Pusher, if set, has moved the head of pull request Pull.
	Pull   int
	Pusher string
	Jobs   []Job
}

func insertDelivery(ctx context.Context, tx *sql.Tx, d Delivery) (bool, error) {
	jobs, err := json.Marshal(d.Jobs)
	if err != nil {
		return false, err
	}
	return changes(ctx, tx,
		`INSERT INTO deliveries (guid, event, installation_id, repository_id, pull_number, pusher, payload, received_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, unixepoch()) ON CONFLICT DO NOTHING`,
		d.Delivery, d.Event, d.Repo.InstallationID, d.Repo.ID, d.Pull, d.Pusher, jobs)
}

// Received reports whether a delivery is stored.
func (s *Store) Received(ctx context.Context, guid string) (bool, error) {
	return first(column[bool](ctx, s.db, `SELECT TRUE FROM deliveries WHERE guid = ?`, guid))
}

// Used reports whether an App has used the database. Deliveries expire, but the mark of the last
// one in GitHub's list stays.
func (s *Store) Used(ctx context.Context) (bool, error) {
	return first(column[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM deliveries) OR EXISTS (SELECT 1 FROM marks WHERE name = ?)`, recoveredMark))
}

// Pushers gives the logins that events have named as pushing to a pull request.
func (s *Store) Pushers(ctx context.Context, repositoryID int64, pull int) ([]string, error) {
	return column[string](ctx, s.db, `SELECT DISTINCT pusher FROM deliveries WHERE repository_id = ? AND pull_number = ? AND pusher != ''`, repositoryID, pull)
}

const (
	recoveredMark   = "deliveries recovered"
	recoveryRunMark = "recovery queued"
)

// RecoveredUntil gives the time before which no delivery is missing.
func (s *Store) RecoveredUntil(ctx context.Context) (time.Time, error) {
	return mark(ctx, s.db, recoveredMark)
}

// SetRecoveredUntil moves the time that RecoveredUntil gives.
func (s *Store) SetRecoveredUntil(ctx context.Context, until time.Time) error {
	return setMark(ctx, s.db, recoveredMark, until)
}

// QueueRecovery queues a RecoverJob, unless some process has within the interval.
func (s *Store) QueueRecovery(ctx context.Context, interval time.Duration) error {
	return s.inTx(ctx, unscoped, func(tx *sql.Tx) error {
		due, err := changes(ctx, tx, `INSERT INTO marks (name, marked_at) VALUES (?, unixepoch())
			ON CONFLICT (name) DO UPDATE SET marked_at = excluded.marked_at WHERE abs(excluded.marked_at - marks.marked_at) >= ?`, recoveryRunMark, seconds(interval))
		if !due {
			return err
		}
		return s.enqueue(ctx, tx, RecoverJob{}, nil)
	})
}

func mark(ctx context.Context, q querier, name string) (time.Time, error) {
	unix, err := first(column[int64](ctx, q, `SELECT marked_at FROM marks WHERE name = ?`, name))
	return time.Unix(unix, 0), err
}

func setMark(ctx context.Context, q querier, name string, at time.Time) error {
	return exec(ctx, q, `INSERT INTO marks (name, marked_at) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET marked_at = excluded.marked_at`, name, at.Unix())
}
