package source

import (
	"context"
	"path"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// Trace tells what the sources have of each gap in the request's catalog. If the parser fails, nothing is known of any,
// and Locate will say why.
func Trace(ctx context.Context, request Request, gaps []audit.Gap) (map[audit.Gap]audit.Trace, error) {
	if len(gaps) == 0 {
		return nil, nil
	}
	parser := defaultChild()
	folder, err := workspace.Open(request.Root, parser.limits.Files)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	request.Dir, request.Anchors = path.Clean(request.Dir), existing(folder.Workspace, request.Anchors)
	t := newTask(request)
	for _, gap := range gaps {
		t.Queries = append(t.Queries, locator.Query{Key: gap.ItemKey, Pointer: gap.Pointer, Gap: &gap})
	}
	found, failure := parser.search(ctx, folder, t)
	traces := map[audit.Gap]audit.Trace{}
	for i := 0; failure == nil && i < min(len(gaps), len(found.Matches)); i++ {
		m := found.Matches[i]
		trace := audit.Trace{Presence: m.Presence}
		if file := fileOf(folder.Workspace, m.Span); file != nil && (m.Precision == audit.PrecisionExact || m.Precision == audit.PrecisionItem) {
			trace.Location, trace.Excerpt = locationOf(file, m), excerptOf(file, m.Span)
		}
		traces[gaps[i]] = trace
	}
	return traces, ctx.Err()
}
