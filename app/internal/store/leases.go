package store

import "context"

// Lease takes a named lock for the context's job, unless some job of any process has it. It lasts
// until Release, or until this process dies.
func (s *Store) Lease(ctx context.Context, name string) (taken bool, err error) {
	return s.write(ctx, `INSERT INTO leases (name, process_id, job_id) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, name, s.queue.ID(), claimOf(ctx).job)
}

// Release gives a lease back, if the context's job has it.
func (s *Store) Release(ctx context.Context, name string) error {
	return exec(ctx, s.db, `DELETE FROM leases WHERE name = ? AND process_id = ? AND job_id = ?`, name, s.queue.ID(), claimOf(ctx).job)
}

// releaseStrays gives back the leases that have outlived their jobs' attempts, as when a failover loses
// a Release. Each would stop its subject for as long as this process lives.
func (s *Store) releaseStrays(ctx context.Context) error {
	return exec(ctx, s.db, `DELETE FROM leases WHERE process_id = ?
		AND NOT EXISTS (SELECT 1 FROM river_job WHERE river_job.id = job_id AND state = 'running')`, s.queue.ID())
}
