package store

import (
	"context"
	"database/sql"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// Redeclare has each current run judged anew that went by another declaration of the pull request: its own, and
// its merge groups'. The new run takes over the grounds and the policy, and so needs no audit.
func (s *Store) Redeclare(ctx context.Context, cause Cause, pull int, declaration string) error {
	stale := func(q db.Querier) ([]Run, error) {
		return selectRuns(ctx, q, `repository_id = ? AND is_current AND EXISTS (
			SELECT 1 FROM declarations WHERE run_id = runs.id AND declarations.pull_number = ? AND declaration != ?)`, cause.Repo.ID, pull, declaration)
	}
	// Nearly every look finds none, and needs no lock for that.
	if runs, err := stale(s.db); len(runs) == 0 {
		return err
	}
	return s.inSubjectsTx(ctx, cause.Repo, func(tx *sql.Tx) error {
		runs, err := stale(tx)
		for _, run := range runs {
			if err == nil {
				err = s.succeed(ctx, tx, cause, run)
			}
		}
		return err
	})
}

func (s *Store) succeed(ctx context.Context, tx *sql.Tx, cause Cause, source Run) error {
	if retired, err := s.retire(ctx, tx, source); !retired || err != nil {
		return err
	}
	if err := s.start(ctx, tx, cause, source.Target, RunOptions{}); err != nil {
		return err
	}
	return db.Exec(ctx, tx, `UPDATE runs SET (source_run, grounds, policy_digest, writers_accept) = (
			SELECT id, grounds, policy_digest, writers_accept FROM runs AS source WHERE source.id = ?)
		WHERE repository_id = ? AND subject = ? AND is_current`, source.ID, source.Repo.ID, source.Subject())
}

// Grounds is empty unless the run's verdict turns on a label or a title.
func (s *Store) Grounds(ctx context.Context, id string) ([]byte, error) {
	return db.Value[[]byte](ctx, s.db, `SELECT grounds FROM runs WHERE id = ?`, id)
}

// SetGrounds replaces the grounds of a run that has some.
func (s *Store) SetGrounds(ctx context.Context, id string, grounds []byte) error {
	return s.db.Set(ctx, `UPDATE runs SET grounds = ? WHERE id = ? AND grounds IS NOT NULL`, grounds, id)
}

// Declarers gives the pull requests on whose labels and titles a decided run's verdict turns.
func (s *Store) Declarers(ctx context.Context, id string) ([]int, error) {
	return db.Column[int](ctx, s.db, `SELECT pull_number FROM declarations WHERE run_id = ? ORDER BY pull_number`, id)
}

func recordDeclarations(ctx context.Context, tx *sql.Tx, runID string, declarations map[int]string) error {
	for pull, declaration := range declarations {
		err := db.Exec(ctx, tx, `INSERT INTO declarations (run_id, pull_number, declaration) VALUES (?, ?, ?)
			ON CONFLICT (run_id, pull_number) DO UPDATE SET declaration = excluded.declaration`, runID, pull, declaration)
		if err != nil {
			return err
		}
	}
	return nil
}
