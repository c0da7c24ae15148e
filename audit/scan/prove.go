package scan

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/proof"
	"github.com/mcp-referee/mcp-referee/audit/internal/source"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// trialSide is the head with fixes applied.
const trialSide = "trial"

// Prove applies the fixes of the wanted findings to a copy of the head, and builds and lists that.
// Afterwards Edits gives only the fixes that held, and each server that had any has a Trial. It
// does nothing unless the result is of a checkout that was located in its own sources.
func (r *Result) Prove(ctx context.Context, runner *sandbox.Runner, wanted func(audit.Finding) bool) error {
	for server := 0; server < len(r.pairs) && r.built; server++ {
		var proven []proof.Candidate
		if candidates := r.candidates(server, wanted); len(candidates) > 0 {
			before := *r.pairs[server].head
			if base := r.pairs[server].base; base != nil {
				before.Name = base.Name // The policy knows it by that name.
			}
			var trial audit.Trial
			var err error
			proven, trial, err = proof.Run(&before, r.scanner.Policy, candidates, func(tried []proof.Candidate) (*audit.Snapshot, error) {
				after, err := r.buildWith(ctx, runner, server, slices.Concat(tried...))
				if err == nil {
					after.Name = before.Name
					after = r.enforceOnTrial(server, after)
				}
				return after, err
			})
			if err != nil {
				return fmt.Errorf("trying the fixes: %w", err)
			}
			r.Report.Servers[server].Trial = &trial
		}
		r.splices[server] = r.splicesOf(server, slices.Concat(proven...))
	}
	return nil
}

// candidates gives the wanted findings by the edit that fixes them. An import, which many may
// share, joins none.
func (r *Result) candidates(server int, wanted func(audit.Finding) bool) []proof.Candidate {
	reported := r.Report.Servers[server]
	if reported.Outcome != audit.OutcomeAudited {
		return nil
	}
	findings := slices.DeleteFunc(slices.Clone(r.current(server)), func(f audit.Finding) bool { return f.Fix == nil || !wanted(f) })
	byFingerprint := map[string]audit.Finding{}
	for _, finding := range findings {
		byFingerprint[finding.Fingerprint(reported.Name)] = finding
	}
	var candidates []proof.Candidate
	for _, edit := range source.Edits(slices.DeleteFunc(r.splicesOf(server, findings), func(s source.Splice) bool { return s.Import })) {
		var candidate proof.Candidate
		for _, fingerprint := range edit.Fixes {
			candidate = append(candidate, byFingerprint[fingerprint])
		}
		candidates = append(candidates, candidate)
	}
	return candidates
}

func (r *Result) buildWith(ctx context.Context, runner *sandbox.Runner, server int, fixed []audit.Finding) (*audit.Snapshot, error) {
	scratch, err := os.MkdirTemp(filepath.Dir(r.root), "trial-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	tree := filepath.Join(scratch, "tree")
	if err := os.CopyFS(tree, os.DirFS(r.root)); err != nil {
		return nil, err
	}
	if err := source.Write(tree, source.Edits(r.splicesOf(server, fixed))); err != nil {
		return nil, err
	}
	// A catalog from the cache would prove nothing.
	scanner := r.scanner
	scanner.Cache = scanner.Cache.WithoutCatalogs()
	return scanner.buildAgainst(ctx, runner, tree, r.pairs[server].server, trialSide, func() *audit.Catalog { return r.Catalogs[server] })
}
