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
			`DELETE FROM runs WHERE ` + theirs,
			`DELETE FROM valid_configs WHERE ` + theirs,
			// A push to the organisation's defaults is the cause of runs in other repositories.
			`DELETE FROM deliveries WHERE ` + theirs + ` AND NOT EXISTS (SELECT 1 FROM runs WHERE delivery_guid = guid)`,
		} {
			if err := exec(ctx, tx, statement, args...); err != nil {
				return err
			}
		}
		if repo.ID != 0 {
			return s.admit(ctx, tx, repo.InstallationID)
		}
		return exec(ctx, tx, `DELETE FROM marks WHERE name = ?`, paceMark(repo.InstallationID))
	})
}
