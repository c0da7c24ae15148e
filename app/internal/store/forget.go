package store

import (
	"context"
	"database/sql"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
)

// Forget deletes all that is stored about a repository or, if it has no ID, about its whole installation.
func (s *Store) Forget(ctx context.Context, repo gh.Repo) error {
	theirs, args := `installation_id = ?`, []any{repo.InstallationID}
	if repo.ID != 0 {
		theirs, args = theirs+` AND repository_id = ?`, append(args, repo.ID)
	}
	return s.inTx(ctx, installation(repo.InstallationID), func(tx *sql.Tx) error {
		for _, statement := range []string{
			`DELETE FROM established_servers WHERE ` + theirs,
			`DELETE FROM scores WHERE ` + theirs,
			`DELETE FROM profiles WHERE ` + theirs,
			`DELETE FROM runs WHERE ` + theirs,
			`DELETE FROM valid_configs WHERE ` + theirs,
			// A push to the organisation's defaults is the cause of runs in other repositories.
			`DELETE FROM deliveries WHERE ` + theirs + ` AND NOT EXISTS (SELECT 1 FROM runs WHERE delivery_guid = guid)`,
		} {
			if err := exec(ctx, tx, statement, args...); err != nil {
				return err
			}
		}
		if err := exec(ctx, tx, `INSERT INTO marks (name, marked_at) VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET marked_at = marks.marked_at + 1`, forgettingsMark); err != nil {
			return err
		}
		if repo.ID != 0 {
			return s.admit(ctx, tx, repo.InstallationID)
		}
		return exec(ctx, tx, `DELETE FROM marks WHERE name = ?`, paceMark(repo.InstallationID))
	})
}

// forgettingsMark is a count, where the other marks are times.
const forgettingsMark = "forgettings"

// Forgettings counts the calls of Forget by all processes.
func (s *Store) Forgettings(ctx context.Context) (int64, error) {
	return first(column[int64](ctx, s.db, `SELECT marked_at FROM marks WHERE name = ?`, forgettingsMark))
}

// auditedRepos hops from one to the next in an index, where DISTINCT would read an entry for every run.
const auditedRepos = `WITH RECURSIVE
	owners (id) AS (
		SELECT min(installation_id) FROM runs
		UNION ALL SELECT (SELECT min(installation_id) FROM runs WHERE installation_id > owners.id) FROM owners WHERE id IS NOT NULL),
	repos (owner, id) AS (
		SELECT id, (SELECT min(repository_id) FROM runs WHERE installation_id = owners.id) FROM owners
		UNION ALL SELECT owner, (SELECT min(repository_id) FROM runs WHERE installation_id = repos.owner AND repository_id > repos.id) FROM repos WHERE id IS NOT NULL)
	SELECT owner, id FROM repos WHERE id IS NOT NULL`

// AuditedRepos gives the repositories that have runs, by their ids alone.
func (s *Store) AuditedRepos(ctx context.Context) ([]gh.Repo, error) {
	return list(ctx, s.db, func(r *gh.Repo) []any { return []any{&r.InstallationID, &r.ID} }, auditedRepos)
}
