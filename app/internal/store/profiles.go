package store

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// maxProfileAsks is how many of an installation's repositories visitors can have checked in one interval.
const maxProfileAsks = 100

func selectProfile(ctx context.Context, q db.Querier, where string, args ...any) (gh.Profile, error) {
	type row struct {
		gh.Profile
		asOf int64
	}
	found, err := db.First(db.List(ctx, q, func(r *row) []any { return []any{&r.ID, &r.InstallationID, &r.Owner, &r.Name, &r.Public, &r.asOf} },
		`SELECT repository_id, installation_id, owner, name, is_public, as_of_ms FROM profiles WHERE `+where+` ORDER BY as_of_ms DESC LIMIT 1`, args...))
	found.AsOf = time.UnixMilli(found.asOf)
	return found.Profile, err
}

// Profile gives one without an ID for a repository that has never been fetched.
func (s *Store) Profile(ctx context.Context, repositoryID int64) (gh.Profile, error) {
	return selectProfile(ctx, s.db, `repository_id = ?`, repositoryID)
}

// PublicProfile finds a repository by OWNER/NAME. A private one is not found, just as an unknown one.
func (s *Store) PublicProfile(ctx context.Context, fullName string) (gh.Profile, error) {
	owner, name, _ := strings.Cut(strings.ToLower(fullName), "/")
	return selectProfile(ctx, s.db, `lower(owner) = ? AND lower(name) = ? AND is_public`, owner, name)
}

// SetProfile records what GitHub said, unless something newer is known. A repository that has turned
// private loses its pages, since anybody may have their links.
func (s *Store) SetProfile(ctx context.Context, seen gh.Profile) error {
	return s.db.InTx(ctx, db.Installation(seen.InstallationID), func(tx *sql.Tx) error {
		// One that has been forgotten stays so.
		audited, err := db.Value[bool](ctx, tx, `SELECT TRUE FROM runs WHERE repository_id = ? AND installation_id = ? LIMIT 1`, seen.ID, seen.InstallationID)
		if !audited {
			return err
		}
		known, err := selectProfile(ctx, tx, `repository_id = ?`, seen.ID)
		// The times come from different machines' clocks, so word of privacy is never too old.
		if err != nil || seen.Public && known.AsOf.After(seen.AsOf) {
			return err
		}
		if known.Public && !seen.Public {
			if err := db.Exec(ctx, tx, `DELETE FROM pages WHERE run_id IN (SELECT id FROM runs WHERE repository_id = ?)`, seen.ID); err != nil {
				return err
			}
		}
		return db.Exec(ctx, tx, `INSERT INTO profiles (repository_id, installation_id, owner, name, is_public, as_of_ms) VALUES (?, ?, ?, ?, ?, ?)
			ON CONFLICT (repository_id) DO UPDATE SET installation_id = excluded.installation_id, owner = excluded.owner, name = excluded.name,
				is_public = excluded.is_public, as_of_ms = excluded.as_of_ms`,
			seen.ID, seen.InstallationID, seen.Owner, seen.Name, seen.Public, seen.AsOf.UnixMilli())
	})
}

// AskForProfile queues a ProfileJob for a visitor, unless the repository or its installation has had its share in the interval.
func (s *Store) AskForProfile(ctx context.Context, repo gh.Repo, interval time.Duration) (asked bool, err error) {
	const due = `repository_id = ? AND asked_at <= unixepoch() - ?
		AND (SELECT count(*) FROM profiles WHERE installation_id = ? AND asked_at > unixepoch() - ?) < ?`
	args := []any{repo.ID, db.Seconds(interval), repo.InstallationID, db.Seconds(interval), maxProfileAsks}
	// Most visitors end here, and take no lock.
	if isDue, err := db.Value[bool](ctx, s.db, `SELECT TRUE FROM profiles WHERE `+due, args...); !isDue {
		return false, err
	}
	err = s.db.InTx(ctx, db.Installation(repo.InstallationID), func(tx *sql.Tx) (err error) {
		if asked, err = db.Changed(ctx, tx, `UPDATE profiles SET asked_at = unixepoch() WHERE `+due, args...); !asked {
			return err
		}
		return s.queue.Add(ctx, tx, ProfileJob{Cause: Cause{Repo: repo}})
	})
	return asked && err == nil, err
}
