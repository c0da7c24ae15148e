package fix

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/proof"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
	"github.com/mcp-referee/mcp-referee/audit/internal/source"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// Try applies the wanted fixes to a copy of the head, and builds, lists and tests that. The plan that it gives
// has only the fixes that held, and a Trial for each server that had any. Nothing is tried unless the
// result is of a checkout that was located in its own sources.
func (p Plan) Try(ctx context.Context, runner *sandbox.Runner, wanted Filter) (Plan, error) {
	if !p.Built {
		return p, nil
	}
	for n, server := range p.Servers {
		var proven []proof.Candidate
		if candidates := candidatesOf(server, wanted); len(candidates) > 0 {
			held, trial, err := p.tryOn(ctx, runner, n, candidates)
			if err != nil {
				return p, fmt.Errorf("trying the fixes: %w", err)
			}
			proven, server.Report.Trial = held, &trial
		}
		server.Located.Splices = splicesOf(server, slices.Concat(proven...))
		p.Result = p.WithServer(n, server)
	}
	return p, nil
}

// tryOn tries the candidates of the nth server. Its tests count only if it passes them unedited.
func (p Plan) tryOn(ctx context.Context, runner *sandbox.Runner, n int, candidates []proof.Candidate) ([]proof.Candidate, audit.Trial, error) {
	server := p.Servers[n]
	var testFailure *audit.Failure
	if server.Test() != "" {
		unedited, err := p.Rebuild(ctx, runner, n, p.Root, scan.Checks{Test: true})
		if err != nil {
			return nil, audit.Trial{}, err
		}
		if testFailure = unedited.Failure; testFailure != nil {
			testFailure.Message, testFailure.Log = secret.Mask(testFailure.Message), secret.Mask(testFailure.Log)
		}
	}
	before := *server.Head
	before.Name = cmp.Or(server.Base, server.Head).Name // The policy knows it by that name.
	held, trial, err := proof.Run(&before, p.Scanner.Policy, candidates, func(tried []proof.Candidate) (*audit.Snapshot, error) {
		fixed := slices.Concat(tried...)
		checks := scan.Checks{Test: testFailure == nil && len(tried) > 0, Package: slices.ContainsFunc(fixed, audit.Finding.IsOfInstalledRun)}
		return p.buildWith(ctx, runner, n, source.Edits(splicesOf(server, fixed)), checks)
	})
	trial.Test, trial.TestFailure = secret.Mask(server.Test()), testFailure
	return held, trial, err
}

// candidatesOf groups the wanted findings by the edit that fixes them. An import, which many may share, joins none.
func candidatesOf(server scan.Server, wanted Filter) (candidates []proof.Candidate) {
	if server.Report.Outcome != audit.OutcomeAudited {
		return nil
	}
	findings, byFingerprint := fixable(server, wanted), map[string]audit.Finding{}
	for _, finding := range findings {
		byFingerprint[finding.Fingerprint(server.Report.Name)] = finding
	}
	for _, edit := range source.Edits(slices.DeleteFunc(splicesOf(server, findings), func(s source.Splice) bool { return s.Import })) {
		candidates = append(candidates, lists.Map(edit.Fixes, func(fingerprint string) audit.Finding { return byFingerprint[fingerprint] }))
	}
	return candidates
}

// buildWith builds the nth server from a copy of the sources with the edits.
func (p Plan) buildWith(ctx context.Context, runner *sandbox.Runner, n int, edits []audit.Edit, checks scan.Checks) (*audit.Snapshot, error) {
	scratch, err := os.MkdirTemp(filepath.Dir(p.Root), "trial-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	tree := filepath.Join(scratch, "tree")
	if err := os.CopyFS(tree, os.DirFS(p.Root)); err != nil {
		return nil, err
	}
	if err := source.Write(tree, edits); err != nil {
		return nil, err
	}
	return p.Rebuild(ctx, runner, n, tree, checks)
}
