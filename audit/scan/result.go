package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/contract"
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
	// Steps is what was done to build a checkout, in order.
	Steps []Step

	scanner Scanner
	// root holds the sources, and built is set when the servers were built from those.
	root  string
	built bool
	// pairs and splices have an entry for each server of the report.
	pairs   []pair
	splices [][]source.Splice
}

// pair is a server at the head and at the base. Either may be nil.
type pair struct {
	server     recipe.Server
	head, base *audit.Snapshot
	// baseServer is nil unless both commits of a checkout have the server.
	baseServer *recipe.Server
	notSetUp   bool
	// mended is as in contract.Server.
	mended []string
	// alone is set when the server is audited apart from any others of its repository.
	alone bool
	// calls is what the head answered, and guarantees what came of the policy's contracts and calls.
	calls      contract.Calls
	guarantees []audit.Guarantee
}

// judge compares each pair and, if there are sources, locates the head's findings in them.
func (s Scanner) judge(ctx context.Context, pairs []pair, root string) (*Result, error) {
	pairs = enforce(s.Policy, pairs)
	result := &Result{scanner: s, root: root, pairs: pairs, splices: make([][]source.Splice, len(pairs))}
	var servers []audit.Server
	for _, p := range pairs {
		server := audit.Compare(p.head, p.base, s.Policy)
		server.NotSetUp, server.Contracts = p.notSetUp, p.guarantees
		var catalog *audit.Catalog
		if p.head != nil {
			catalog = p.head.Catalog
		}
		servers, result.Catalogs = append(servers, server), append(result.Catalogs, catalog)
	}
	result.Report = audit.NewReport(servers)
	for i := range servers {
		if err := result.locateAndWord(ctx, i); err != nil {
			return nil, fmt.Errorf("locating findings: %w", err)
		}
	}
	return result, nil
}

// current gives the findings that a server's head has, to be changed in place.
func (r *Result) current(server int) []audit.Finding {
	findings := r.Report.Servers[server].Findings
	if end := slices.IndexFunc(findings, func(f audit.Finding) bool { return f.Status == audit.StatusFixed }); end >= 0 {
		return findings[:end]
	}
	return findings
}

func (r *Result) notice(sentence string) {
	if sentence != "" && !slices.Contains(r.Report.Notices, sentence) {
		r.Report.Notices = append(r.Report.Notices, sentence)
	}
}

// Edits gives the source edits that apply the fixes of the wanted findings.
func (r *Result) Edits(wanted func(audit.Finding) bool) []audit.Edit {
	var splices []source.Splice
	for i, server := range r.Report.Servers {
		splices = append(splices, r.splicesOf(i, slices.DeleteFunc(slices.Clone(server.Findings), func(f audit.Finding) bool { return f.Fix == nil || !wanted(f) }))...)
	}
	return source.Edits(splices)
}

func (r *Result) splicesOf(server int, findings []audit.Finding) []source.Splice {
	if server >= len(r.splices) {
		return nil
	}
	fingerprints := map[string]bool{}
	for _, finding := range findings {
		fingerprints[finding.Fingerprint(r.Report.Servers[server].Name)] = true
	}
	return slices.DeleteFunc(slices.Clone(r.splices[server]), func(s source.Splice) bool { return !fingerprints[s.Fingerprint] })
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
