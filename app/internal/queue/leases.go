package queue

import (
	"context"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// Lease takes a named lock for the context's job, unless some job of any process has it. It lasts
// until Release, or until this process dies.
func (q *Queue) Lease(ctx context.Context, name string) (taken bool, err error) {
	return q.db.Write(ctx, `INSERT INTO leases (name, process_id, job_id) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, name, q.client.ID(), claimOf(ctx).job)
}

// Release gives a lease back, if the context's job has it.
func (q *Queue) Release(ctx context.Context, name string) error {
	return db.Exec(ctx, q.db, `DELETE FROM leases WHERE name = ? AND process_id = ? AND job_id = ?`, name, q.client.ID(), claimOf(ctx).job)
}

// releaseStaleLeases gives back the leases that have outlived their jobs' attempts, as when a failover loses
// a Release. Each would stop its subject for as long as this process lives.
func (q *Queue) releaseStaleLeases(ctx context.Context) error {
	return db.Exec(ctx, q.db, `DELETE FROM leases WHERE process_id = ?
		AND NOT EXISTS (SELECT 1 FROM river_job WHERE river_job.id = job_id AND state = 'running')`, q.client.ID())
}
