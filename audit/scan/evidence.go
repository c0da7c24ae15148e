package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/dependency"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/internal/source"
)

// withEvidence gives the pairs with what their sources say of the gaps in their listings. head and base
// hold the sources of each side, and either may be empty.
func withEvidence(ctx context.Context, pairs []pair, head, base string) (_ []pair, err error) {
	pairs = slices.Clone(pairs)
	for i, p := range pairs {
		if head == "" || audited(p.Head) == nil {
			continue
		}
		compared := p.Base
		if audited(compared) == nil {
			compared = nil
		}
		inHead, inBase := audit.Gaps(p.Head, compared)
		if pairs[i].Head, err = traced(ctx, *p.Head, head, p.found, inHead); err != nil {
			return nil, err
		}
		if compared == nil || base == "" || p.foundAtBase == nil || len(inHead)+len(inBase) == 0 {
			continue
		}
		evidence := &pairs[i].Head.Evidence
		evidence.Cause, evidence.CauseAt = dependency.Change(head, base, p.found.Recipe.Path)
		if pairs[i].Base, err = traced(ctx, *p.Base, base, *p.foundAtBase, inBase); err != nil {
			return nil, err
		}
	}
	return pairs, nil
}

func traced(ctx context.Context, snapshot audit.Snapshot, root string, server recipe.Server, gaps []audit.Gap) (*audit.Snapshot, error) {
	traces, err := source.Trace(ctx, source.Request{Root: root, Dir: server.Recipe.Path, Anchors: server.Anchors, Catalog: snapshot.Catalog}, gaps)
	if err != nil {
		return nil, fmt.Errorf("reading the sources: %w", err)
	}
	snapshot.Evidence.Traces = traces
	return &snapshot, nil
}
