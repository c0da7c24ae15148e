package store

import (
	"context"
	"database/sql"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// Branch is a branch of a repository. With only an installation, it stands for where the
// organisation keeps its defaults.
type Branch struct {
	Repo gh.Repo
	Name string
}

// ValidConfig gives the last valid config file of a branch, or nil.
func (s *Store) ValidConfig(ctx context.Context, branch Branch) ([]byte, error) {
	return db.Value[[]byte](ctx, s.db, `SELECT file FROM valid_configs WHERE installation_id = ? AND repository_id = ? AND branch = ?`,
		branch.Repo.InstallationID, branch.Repo.ID, branch.Name)
}

// SetValidConfig keeps a branch's config file, or forgets it if file is nil.
func (s *Store) SetValidConfig(ctx context.Context, branch Branch, file []byte) error {
	if file == nil {
		return s.db.Set(ctx, `DELETE FROM valid_configs WHERE installation_id = ? AND repository_id = ? AND branch = ?`,
			branch.Repo.InstallationID, branch.Repo.ID, branch.Name)
	}
	return s.db.Set(ctx, `INSERT INTO valid_configs (installation_id, repository_id, branch, file) VALUES (?, ?, ?, ?)
		ON CONFLICT (installation_id, repository_id, branch) DO UPDATE SET file = excluded.file`,
		branch.Repo.InstallationID, branch.Repo.ID, branch.Name, file)
}

const judgedByBranch = `repository_id = ? AND base_ref = ? AND is_current AND kind != 'branch'`

// IsBase reports whether some open pull request or merge group takes its policy from the branch.
func (s *Store) IsBase(ctx context.Context, branch Branch) (bool, error) {
	return db.Value[bool](ctx, s.db.Urgent(), `SELECT TRUE FROM runs WHERE `+judgedByBranch+` LIMIT 1`, branch.Repo.ID, branch.Name)
}

// Bases gives the branches of an installation of which IsBase is true.
func (s *Store) Bases(ctx context.Context, installationID int64) ([]Branch, error) {
	return db.List(ctx, s.db, func(b *Branch) []any {
		return []any{&b.Repo.InstallationID, &b.Repo.ID, &b.Repo.Owner, &b.Repo.Name, &b.Name}
	},
		`SELECT DISTINCT installation_id, repository_id, repository_owner, repository_name, base_ref
		FROM runs WHERE installation_id = ? AND is_current AND kind != 'branch'`, installationID)
}

// A policy can change while an audit is reading it. So the audit calls ClearPolicy, reads, and
// calls UsePolicy, which fails if Rejudge has seen another policy in between.

// ClearPolicy records that a run is about to read its policy.
func (s *Store) ClearPolicy(ctx context.Context, id string) error {
	return s.db.Set(ctx, `UPDATE runs SET policy_digest = '' WHERE id = ?`, id)
}

// UsePolicy records which policy judges a run. It reports false if the policy must be read again.
func (s *Store) UsePolicy(ctx context.Context, id, digest string, writersAccept bool) (bool, error) {
	return s.db.Write(ctx, `UPDATE runs SET policy_digest = ?, writers_accept = ? WHERE id = ? AND is_current AND policy_digest IN ('', ?)`,
		digest, writersAccept, id, digest)
}

// Rejudge starts anew each run against the branch that was judged by another policy than this, or all of them.
func (s *Store) Rejudge(ctx context.Context, cause Cause, branch, digest string, all bool) error {
	return s.inSubjectsTx(ctx, cause.Repo, func(tx *sql.Tx) error {
		err := db.Exec(ctx, tx, `UPDATE runs SET policy_digest = ? WHERE `+judgedByBranch+` AND policy_digest = '' AND report IS NULL`, digest, cause.Repo.ID, branch)
		if err != nil {
			return err
		}
		stale, err := selectRuns(ctx, tx, judgedByBranch+` AND (policy_digest != ? OR ?)`, cause.Repo.ID, branch, digest, all)
		if err != nil {
			return err
		}
		return s.restart(ctx, tx, cause, stale...)
	})
}
