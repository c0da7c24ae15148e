package store

import (
	"context"
	"crypto/rand"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

// Page is the compressed parts of a run's page.
type Page struct{ Record, Patch, SARIF []byte }

// PagePart names one of those.
type PagePart string

// The parts.
const (
	PartRecord PagePart = "record"
	PartPatch  PagePart = "patch"
	PartSARIF  PagePart = "sarif"
)

// OpenPage gives the key of a run's page, which it makes if there is none. A key has 130 random bits.
func (s *Store) OpenPage(ctx context.Context, runID string) (string, error) {
	if key, err := s.PageKey(ctx, runID); key != "" || err != nil {
		return key, err
	}
	if err := s.db.Set(ctx, `INSERT INTO pages (run_id, page_key) SELECT id, ? FROM runs WHERE id = ? ON CONFLICT DO NOTHING`, rand.Text(), runID); err != nil {
		return "", err
	}
	return s.PageKey(ctx, runID)
}

// PageKey is empty for a run without a page.
func (s *Store) PageKey(ctx context.Context, runID string) (string, error) {
	return db.Value[string](ctx, s.db, `SELECT page_key FROM pages WHERE run_id = ?`, runID)
}

// RunOfPage gives a run without an ID for a key that no page has.
func (s *Store) RunOfPage(ctx context.Context, key string) (Run, error) {
	return db.First(selectRuns(ctx, s.db, `id = (SELECT run_id FROM pages WHERE page_key = ?)`, key))
}

// PagePart is empty for a part that the page does not have.
func (s *Store) PagePart(ctx context.Context, runID string, part PagePart) ([]byte, error) {
	return db.Value[[]byte](ctx, s.db, `SELECT `+string(part)+` FROM pages WHERE run_id = ?`, runID)
}

// Page gives all parts of a run's page.
func (s *Store) Page(ctx context.Context, runID string) (Page, error) {
	return db.First(db.List(ctx, s.db, func(p *Page) []any { return []any{&p.Record, &p.Patch, &p.SARIF} },
		`SELECT record, patch, sarif FROM pages WHERE run_id = ?`, runID))
}

// AddFixes replaces a page's record and patch.
func (s *Store) AddFixes(ctx context.Context, runID string, page Page) error {
	return s.db.Set(ctx, `UPDATE pages SET record = ?, patch = ? WHERE run_id = ?`, page.Record, page.Patch, runID)
}

func fillPage(ctx context.Context, q db.Querier, runID string, page Page) error {
	if page.Record == nil {
		return nil
	}
	return db.Exec(ctx, q, `UPDATE pages SET record = ?, patch = ?, sarif = ? WHERE run_id = ?`, page.Record, page.Patch, page.SARIF, runID)
}
