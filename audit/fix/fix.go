// Package fix takes the fixes of an audit's findings to edits of the sources. Word finds better
// words for them in the sources, NewPlan asks a language model for the rest and works out the edits,
// and Plan.Try keeps those that hold in a build. Each gives a new value, and leaves its input as it was.
package fix

import (
	"context"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source"
	"github.com/mcp-referee/mcp-referee/audit/scan"
)

// Filter says whether the fix of a finding is wanted.
type Filter func(audit.Finding) bool

// Only gives the result without the fixes of other rules than those named. With none named, it keeps all.
func Only(result *scan.Result, rules []string) *scan.Result {
	for n, server := range result.Servers {
		server.Report.Findings = slices.Clone(server.Report.Findings)
		for i, finding := range server.Report.Findings {
			if len(rules) > 0 && !slices.Contains(rules, finding.Rule) {
				server.Report.Findings[i].Fix, server.Report.Findings[i].FixLeftOut = nil, true
			}
		}
		result = result.WithServer(n, server)
	}
	return result
}

// Plan is a result whose splices are up to date with its fixes.
type Plan struct{ *scan.Result }

// NewPlan asks the model, if there is one, for the words that the wanted findings still miss. It then
// locates the servers whose fixes were reworded, once for all the rewording.
func NewPlan(ctx context.Context, result *scan.Result, model Model, wanted Filter) (Plan, error) {
	result, err := draft(ctx, result, model, wanted)
	if err == nil {
		result, err = scan.Locate(ctx, result)
	}
	return Plan{result}, err
}

// Edits gives the source edits that apply the fixes of the wanted findings.
func (p Plan) Edits(wanted Filter) []audit.Edit {
	var splices []source.Splice
	for _, server := range p.Servers {
		splices = append(splices, splicesOf(server, fixable(server, wanted))...)
	}
	return source.Edits(splices)
}

// Diff gives edits of this plan as a patch for git apply. The sources must still be there.
func (p Plan) Diff(edits []audit.Edit) (string, error) {
	if len(edits) == 0 {
		return "", nil
	}
	return source.Diff(p.Root, edits)
}

// Apply makes the wanted fixes in dir, which holds the sources or their original. If one of the lines has changed, nothing is written.
func (p Plan) Apply(dir string, wanted Filter) error { return source.Write(dir, p.Edits(wanted)) }

func fixable(server scan.Server, wanted Filter) []audit.Finding {
	return lists.Filter(server.Current(), func(f audit.Finding) bool { return f.Fix != nil && wanted(f) })
}

func splicesOf(server scan.Server, findings []audit.Finding) []source.Splice {
	fingerprints := lists.Set(findings, func(f audit.Finding) string { return f.Fingerprint(server.Report.Name) })
	return lists.Filter(server.Located.Splices, func(s source.Splice) bool { return fingerprints[s.Fingerprint] })
}
