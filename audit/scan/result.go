package scan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/internal/source"
)

// Result is a report together with what its fixes come to in the sources.
type Result struct {
	Report audit.Report
	// Catalogs holds the head's catalog for each server of the report, or nil where there is none.
	Catalogs []*audit.Catalog
	// Established holds the folders of the servers that were audited on the base.
	Established []string

	root    string
	splices []source.Splice
}

// pair is a server at the head and at the base. Either may be nil.
type pair struct {
	server     recipe.Server
	head, base *audit.Snapshot
	notSetUp   bool
}

// judge compares each pair and, if there are sources, locates the head's findings in them.
func (s Scanner) judge(ctx context.Context, pairs []pair, root string) (*Result, error) {
	result := &Result{root: root}
	var servers []audit.Server
	var notices []string
	for _, p := range pairs {
		server := audit.Compare(p.head, p.base, s.Policy)
		server.NotSetUp = p.notSetUp
		var catalog *audit.Catalog
		if p.head != nil {
			catalog = p.head.Catalog
		}
		if current := len(server.Findings) - len(server.With(audit.StatusFixed)); root != "" && current > 0 {
			degraded, err := result.locate(ctx, p.server, server.Name, catalog, server.Findings[:current])
			if err != nil {
				return nil, fmt.Errorf("locating findings: %w", err)
			}
			if degraded != "" && !slices.Contains(notices, degraded) {
				notices = append(notices, degraded)
			}
		}
		servers, result.Catalogs = append(servers, server), append(result.Catalogs, catalog)
	}
	result.Report = audit.NewReport(servers)
	result.Report.Notices = notices
	return result, nil
}

func (r *Result) locate(ctx context.Context, server recipe.Server, name string, catalog *audit.Catalog, findings []audit.Finding) (degraded string, err error) {
	located, err := source.Locate(ctx, source.Request{
		Root: r.root, Dir: server.Recipe.Path, Anchors: server.Anchors, Server: name,
		Findings: withArgumentNames(catalog, findings), Catalog: catalog,
	})
	if err != nil {
		return "", err
	}
	for i, location := range located.Locations {
		findings[i].Location, findings[i].Excerpt = location, located.Excerpts[i]
	}
	r.splices = append(r.splices, located.Splices...)
	return located.Degraded, nil
}

// withArgumentNames points at prompt arguments by name, which is how sources declare them.
func withArgumentNames(catalog *audit.Catalog, findings []audit.Finding) []audit.Finding {
	prompts := map[string]*jsontree.Value{}
	for _, raw := range catalog.Prompts {
		prompt := jsontree.Lenient(raw)
		prompts[prompt.Get("name").Text()] = prompt
	}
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

// Edits gives the source edits that apply the fixes of the wanted findings.
func (r *Result) Edits(wanted func(audit.Finding) bool) []audit.Edit {
	fingerprints := map[string]bool{}
	for _, server := range r.Report.Servers {
		for _, finding := range server.Findings {
			if finding.Fix != nil && wanted(finding) {
				fingerprints[finding.Fingerprint(server.Name)] = true
			}
		}
	}
	return source.Edits(slices.DeleteFunc(slices.Clone(r.splices), func(s source.Splice) bool { return !fingerprints[s.Fingerprint] }))
}

// Diff gives edits of this result as a patch for git apply. The sources must still be there.
func (r *Result) Diff(edits []audit.Edit) (string, error) {
	if len(edits) == 0 {
		return "", nil
	}
	return source.Diff(r.root, edits)
}

// Write applies edits to the sources in dir. If one of the lines has changed, nothing is written.
func Write(dir string, edits []audit.Edit) error { return source.Write(dir, edits) }
