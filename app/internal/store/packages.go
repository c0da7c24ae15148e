package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/checks"
)

const reinstallMark = "reinstall queued"

// QueueReinstall queues a ReinstallJob for the repository that has waited longest, once its period is over.
// There is one such job at a time, and they are spread over the period, also when all are overdue.
func (s *Store) QueueReinstall(ctx context.Context, period time.Duration) error {
	type due struct {
		gh.Repo
		urgent bool
	}
	return s.db.InTx(ctx, reinstallMark, func(tx *sql.Tx) error {
		// A tenth of the period is spare, so that what is late catches up.
		next, err := db.First(db.List(ctx, tx, func(d *due) []any { return []any{&d.InstallationID, &d.ID, &d.Owner, &d.Name, &d.urgent} },
			`SELECT runs.installation_id, runs.repository_id, repository_owner, repository_name, queued_at = 0
			FROM packages JOIN runs ON runs.repository_id = packages.repository_id AND subject = 'default branch' AND is_current
			WHERE queued_at <= unixepoch() - ?
				AND (queued_at = 0 OR NOT EXISTS (SELECT 1 FROM marks WHERE name = ? AND abs(unixepoch() - marked_at) * (SELECT count(*) FROM packages) < ?))
				AND NOT EXISTS (SELECT 1 FROM river_job WHERE state IN ('available', 'running', 'retryable', 'scheduled') AND kind = ?)
			ORDER BY queued_at, packages.repository_id LIMIT 1`, db.Seconds(period), reinstallMark, db.Seconds(period-period/10), ReinstallJob{}.Kind()))
		if next.ID == 0 {
			return err
		}
		now, err := db.Now(ctx, tx)
		if err == nil && !next.urgent {
			err = db.SetMark(ctx, tx, reinstallMark, now)
		}
		if err != nil {
			return err
		}
		if err := db.Exec(ctx, tx, `UPDATE packages SET queued_at = unixepoch() WHERE repository_id = ?`, next.ID); err != nil {
			return err
		}
		return s.queue.Add(ctx, tx, ReinstallJob{Cause: Cause{Delivery: rand.Text(), Repo: next.Repo}})
	})
}

// Packages gives what is known of the packages of a repository's default branch.
func (s *Store) Packages(ctx context.Context, repositoryID int64) (checks.Packages, error) {
	return packagesOf(ctx, s.db, repositoryID)
}

func packagesOf(ctx context.Context, q db.Querier, repositoryID int64) (known checks.Packages, err error) {
	encoded, err := db.Value[[]byte](ctx, q, `SELECT history FROM packages WHERE repository_id = ?`, repositoryID)
	if len(encoded) > 0 {
		err = json.Unmarshal(encoded, &known)
	}
	return known, err
}

// setPackages ends the fresh installs of a repository that has no package.
func setPackages(ctx context.Context, tx *sql.Tx, repo gh.Repo, known checks.Packages) error {
	if len(known) == 0 {
		return db.Exec(ctx, tx, `DELETE FROM packages WHERE repository_id = ?`, repo.ID)
	}
	encoded, err := json.Marshal(known)
	if err != nil {
		return err
	}
	return db.Exec(ctx, tx, `INSERT INTO packages (repository_id, installation_id, history, queued_at) VALUES (?, ?, ?, unixepoch())
		ON CONFLICT (repository_id) DO UPDATE SET installation_id = excluded.installation_id, history = excluded.history`, repo.ID, repo.InstallationID, encoded)
}

// NotePackages takes up what a baseline has seen. Its install may be an old one, so where its result
// is not the one that was last told, a fresh install follows at once and decides.
func (s *Store) NotePackages(ctx context.Context, run Run, seen audit.Report) error {
	return s.inSubjectsTx(ctx, run.Repo, func(tx *sql.Tx) error {
		if current, err := currentRun(ctx, tx, run.Repo.ID, run.Target); current.ID != run.ID {
			return err
		}
		before, err := packagesOf(ctx, tx, run.Repo.ID)
		if err != nil {
			return err
		}
		after := before.After(seen, run.HeadSHA)
		if err := setPackages(ctx, tx, run.Repo, after.WithFaultsOf(before)); err != nil || !after.Differs(before) {
			return err
		}
		return db.Exec(ctx, tx, `UPDATE packages SET queued_at = 0 WHERE repository_id = ?`, run.Repo.ID)
	})
}

// RecordReinstall stores the result of a fresh install of the default branch's tip, and queues the jobs that tell of it:
// both or neither. A new result also renews the commit's baseline, for code scanning and the badge.
func (s *Store) RecordReinstall(ctx context.Context, cause Cause, commit string, after checks.Packages, renew bool, next ...queue.Job) error {
	return s.inSubjectsTx(ctx, cause.Repo, func(tx *sql.Tx) error {
		// A repository that has been forgotten stays so.
		baseline, err := currentRun(ctx, tx, cause.Repo.ID, Target{Kind: KindBranch})
		if baseline.Repo.InstallationID != cause.Repo.InstallationID {
			return err
		}
		if err := setPackages(ctx, tx, cause.Repo, after); err != nil {
			return err
		}
		if renew && baseline.HeadSHA == commit {
			if _, err := s.retire(ctx, tx, baseline); err != nil {
				return err
			}
			if err := s.start(ctx, tx, cause, baseline.Target, RunOptions{Background: true}); err != nil {
				return err
			}
		}
		return s.queue.Add(ctx, tx, next...)
	})
}
