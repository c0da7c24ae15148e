package store

import "context"

// EstablishedServers gives the folders of a repository's servers that have been audited on a branch.
func (s *Store) EstablishedServers(ctx context.Context, repositoryID int64) ([]string, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT path FROM established_servers WHERE repository_id = ?`, repositoryID)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var paths []string
	for rows.Next() {
		var path string
		if err := rows.Scan(&path); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, rows.Err()
}

// Establish records that the servers in these folders have been audited on a branch.
func (s *Store) Establish(ctx context.Context, repositoryID int64, paths []string) error {
	for _, path := range paths {
		_, err := s.db.ExecContext(ctx, `INSERT INTO established_servers (repository_id, path) VALUES (?, ?) ON CONFLICT DO NOTHING`, repositoryID, path)
		if err != nil {
			return err
		}
	}
	return nil
}
