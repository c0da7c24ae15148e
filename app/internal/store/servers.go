package store

import "context"

// EstablishedServers gives the folders of a repository's servers that have been audited on a branch.
func (s *Store) EstablishedServers(ctx context.Context, repositoryID int64) ([]string, error) {
	return column[string](ctx, s.db, `SELECT path FROM established_servers WHERE repository_id = ?`, repositoryID)
}

// Establish records that a run has audited the servers in these folders on a branch.
func (s *Store) Establish(ctx context.Context, runID string, paths []string) error {
	for _, path := range paths {
		err := s.set(ctx, `INSERT INTO established_servers (installation_id, repository_id, path) SELECT installation_id, repository_id, ? FROM runs WHERE id = ?
			ON CONFLICT (repository_id, path) DO UPDATE SET installation_id = excluded.installation_id`, path, runID)
		if err != nil {
			return err
		}
	}
	return nil
}
