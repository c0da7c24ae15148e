package store

import (
	"context"
	"database/sql"
	"slices"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// EstablishedServers gives the folders of a repository's servers that have been audited on a branch.
func (s *Store) EstablishedServers(ctx context.Context, repositoryID int64) ([]string, error) {
	return db.Column[string](ctx, s.db, `SELECT path FROM established_servers WHERE repository_id = ?`, repositoryID)
}

// Establish records that a run has audited the servers in these folders on a branch.
func (s *Store) Establish(ctx context.Context, run Run, paths []string) error {
	repo := run.Repo
	known, err := db.Column[string](ctx, s.db, `SELECT path FROM established_servers WHERE installation_id = ? AND repository_id = ?`,
		repo.InstallationID, repo.ID)
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(known, path) })
	if err != nil || len(paths) == 0 {
		return err
	}
	return s.db.InTx(ctx, db.Installation(repo.InstallationID), func(tx *sql.Tx) error {
		// A repository that has been forgotten stays so.
		if stored, err := db.Value[bool](ctx, tx, `SELECT TRUE FROM runs WHERE id = ?`, run.ID); !stored {
			return err
		}
		for _, path := range paths {
			// The row may be that of the repository's last owner, with whom it would be forgotten.
			if err := db.Exec(ctx, tx, `DELETE FROM established_servers WHERE repository_id = ? AND path = ?`, repo.ID, path); err != nil {
				return err
			}
			if err := db.Exec(ctx, tx, `INSERT INTO established_servers (installation_id, repository_id, path) VALUES (?, ?, ?)`,
				repo.InstallationID, repo.ID, path); err != nil {
				return err
			}
		}
		return nil
	})
}
