package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// keptAudits is how many audits of a default branch keep their scores, however old.
const keptAudits = 500

// Score is what one audit of the default branch made of one server.
type Score struct {
	// Server is empty if the audit reached none.
	Server string
	Value  float64
	// Grade is empty if the server was not audited.
	Grade string
	// Commit and RecordedAt are filled in by the store.
	Commit     string
	RecordedAt int64
}

// At is when the audit ended.
func (s Score) At() time.Time { return time.Unix(s.RecordedAt, 0).UTC() }

// recordScores passes over a run that was superseded, which could end after its successor.
func recordScores(ctx context.Context, tx *sql.Tx, run Run, scores []Score) error {
	if len(scores) == 0 {
		return nil
	}
	if current, err := currentRun(ctx, tx, run.Repo.ID, run.Target); err != nil || current.ID != run.ID {
		return err
	}
	number, err := db.Value[int64](ctx, tx, `SELECT coalesce(max(audit_number), 0) + 1 FROM scores WHERE repository_id = ?`, run.Repo.ID)
	if err != nil {
		return err
	}
	for _, score := range scores {
		err := db.Exec(ctx, tx, `INSERT INTO scores (run_id, installation_id, repository_id, head_sha, audit_number, server, value, grade, recorded_at)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, unixepoch()) ON CONFLICT DO NOTHING`,
			run.ID, run.Repo.InstallationID, run.Repo.ID, run.HeadSHA, number, score.Server, score.Value, score.Grade)
		if err != nil {
			return err
		}
	}
	return db.Exec(ctx, tx, `DELETE FROM scores WHERE repository_id = ? AND audit_number <= ?`, run.Repo.ID, number-keptAudits)
}

func selectScores(ctx context.Context, q db.Querier, from string, args ...any) ([]Score, error) {
	return db.List(ctx, q, func(s *Score) []any { return []any{&s.Server, &s.Value, &s.Grade, &s.Commit, &s.RecordedAt} },
		`SELECT server, value, grade, head_sha, recorded_at FROM `+from+` ORDER BY audit_number, server`, args...)
}

// LatestScores gives those of the default branch's latest audit.
func (s *Store) LatestScores(ctx context.Context, repo gh.Repo) ([]Score, error) {
	return selectScores(ctx, s.db, `scores WHERE repository_id = ? AND installation_id = ?
		AND audit_number = (SELECT max(audit_number) FROM scores WHERE repository_id = ?)`, repo.ID, repo.InstallationID, repo.ID)
}

// History gives a server's last scores, oldest first. For a run that is no longer current, it ends when the run ceased to be.
func (s *Store) History(ctx context.Context, runID, server string, limit int) ([]Score, error) {
	return selectScores(ctx, s.db, `(
		SELECT scores.* FROM scores JOIN runs ON runs.repository_id = scores.repository_id AND runs.installation_id = scores.installation_id
		WHERE runs.id = ? AND server = ? AND (is_current OR recorded_at <= retired_at) ORDER BY audit_number DESC LIMIT ?
	) AS recent`, runID, server, limit)
}
