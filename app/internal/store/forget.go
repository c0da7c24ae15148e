package store

import (
	"context"
	"database/sql"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// Forget deletes all that is stored about a repository or, if it has no ID, about its whole installation.
func (s *Store) Forget(ctx context.Context, repo gh.Repo) error {
	theirs, args := `installation_id = ?`, []any{repo.InstallationID}
	if repo.ID != 0 {
		theirs, args = theirs+` AND repository_id = ?`, append(args, repo.ID)
	}
	return s.db.InTx(ctx, db.Installation(repo.InstallationID), func(tx *sql.Tx) error {
		for _, statement := range []string{
			`DELETE FROM established_servers WHERE ` + theirs,
			`DELETE FROM packages WHERE ` + theirs,
			`DELETE FROM scores WHERE ` + theirs,
			`DELETE FROM profiles WHERE ` + theirs,
			`DELETE FROM runs WHERE ` + theirs,
			`DELETE FROM valid_configs WHERE ` + theirs,
			// A push to the organisation's defaults is the cause of runs in other repositories.
			`DELETE FROM deliveries WHERE ` + theirs + ` AND NOT EXISTS (SELECT 1 FROM runs WHERE delivery_guid = guid)`,
		} {
			if err := db.Exec(ctx, tx, statement, args...); err != nil {
				return err
			}
		}
		if err := db.Exec(ctx, tx, `INSERT INTO marks (name, marked_at) VALUES (?, 1)
			ON CONFLICT (name) DO UPDATE SET marked_at = marks.marked_at + 1`, forgetCountMark); err != nil {
			return err
		}
		if repo.ID != 0 {
			return s.queue.Admit(ctx, tx, repo.InstallationID)
		}
		return queue.ForgetPace(ctx, tx, repo.InstallationID)
	})
}

// forgetCountMark is a count, where the other marks are times.
const forgetCountMark = "forgettings"

// ForgetCount counts the calls of Forget by all processes.
func (s *Store) ForgetCount(ctx context.Context) (int64, error) {
	return db.Value[int64](ctx, s.db, `SELECT marked_at FROM marks WHERE name = ?`, forgetCountMark)
}

// auditedRepos skips from one to the next in an index, where DISTINCT would read an entry for every run.
const auditedRepos = `WITH RECURSIVE
	owners (id) AS (
		SELECT min(installation_id) FROM runs
		UNION ALL SELECT (SELECT min(installation_id) FROM runs WHERE installation_id > owners.id) FROM owners WHERE id IS NOT NULL),
	repos (owner, id) AS (
		SELECT id, (SELECT min(repository_id) FROM runs WHERE installation_id = owners.id) FROM owners
		UNION ALL SELECT owner, (SELECT min(repository_id) FROM runs WHERE installation_id = repos.owner AND repository_id > repos.id)
			FROM repos WHERE id IS NOT NULL)
	SELECT owner, id FROM repos WHERE id IS NOT NULL`

// AuditedRepos gives the repositories that have runs, by their ids alone.
func (s *Store) AuditedRepos(ctx context.Context) ([]gh.Repo, error) {
	return db.List(ctx, s.db, func(r *gh.Repo) []any { return []any{&r.InstallationID, &r.ID} }, auditedRepos)
}
