package scan

import (
	"context"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// locateAndWord locates a server's findings. The sources may hold better words for a fix than the
// catalog did, and then the edits are worked out again.
func (r *Result) locateAndWord(ctx context.Context, server int) error {
	located, err := r.locate(ctx, server)
	if err != nil || located.Comments == nil {
		return err
	}
	reworded := r.takeComments(server, located)
	if r.shareWords(server) || reworded {
		_, err = r.locate(ctx, server)
	}
	return err
}

// locate places the server's current findings, and keeps the splices of their fixes.
func (r *Result) locate(ctx context.Context, server int) (source.Result, error) {
	findings, catalog, how := r.current(server), r.Catalogs[server], r.pairs[server].server
	if r.root == "" || len(findings) == 0 {
		return source.Result{}, nil
	}
	located, err := source.Locate(ctx, source.Request{
		Root: r.root, Dir: how.Recipe.Path, Anchors: how.Anchors, Server: r.Report.Servers[server].Name,
		Findings: withArgumentNames(catalog, findings), Catalog: catalog,
	})
	if err != nil {
		return source.Result{}, err
	}
	for i, location := range located.Locations {
		findings[i].Location, findings[i].Excerpt = location, located.Excerpts[i]
	}
	r.splices[server] = located.Splices
	r.notice(located.Degraded)
	return located, nil
}

// withArgumentNames points at prompt arguments by name, which is how sources declare them.
func withArgumentNames(catalog *audit.Catalog, findings []audit.Finding) []audit.Finding {
	prompts := match.NewListing(&audit.Catalog{Prompts: catalog.Prompts}).Items(audit.KindPrompt)
	findings = slices.Clone(findings)
	for i, finding := range findings {
		if finding.Kind == audit.KindPrompt && strings.HasPrefix(finding.Pointer, "/arguments/") {
			argument := prompts[finding.Name].Get("arguments").Step(jsontree.Keys(finding.Pointer)[1])
			findings[i].Pointer = jsontree.Pointer("arguments", argument.Get("name").Text())
			if finding.Fix != nil {
				fix := *finding.Fix
				fix.Patch = slices.Clone(fix.Patch)
				for j, op := range fix.Patch {
					fix.Patch[j].Path = strings.Replace(op.Path, finding.Pointer, findings[i].Pointer, 1)
				}
				findings[i].Fix = &fix
			}
		}
	}
	return findings
}
