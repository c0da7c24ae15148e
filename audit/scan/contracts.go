package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/contract"
	"github.com/mcp-referee/mcp-referee/audit/internal/mcp"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// Why a call was not run.
const (
	notConfined = "Outside a sandbox it could have real effects, so it needs `--allow-calls`."
	notRunning  = "A saved catalog has no server to call."
)

// callsFor gives the policy's calls that may be made of the named server.
func (s Scanner) callsFor(server string) []audit.Call {
	return slices.DeleteFunc(slices.Clone(s.Policy.Calls), func(call audit.Call) bool { return !text.Matches(call.Server, server) })
}

// buildHead is build for the one tree whose tools are called. base may be nil.
func (s Scanner) buildHead(ctx context.Context, runner *sandbox.Runner, tree string, head recipe.Server, base *recipe.Server) (*audit.Snapshot, contract.Calls, error) {
	job := &buildJob{Scanner: s, runner: runner, tree: tree, server: head, side: headSide}
	var calls contract.Calls
	if runner.Backend() != sandbox.None || s.AllowCalls {
		job.calls = s.callsFor(cmp.Or(base, &head).Name)
	} else {
		calls.NotRun = notConfined
	}
	snapshot, err := job.snapshot(ctx)
	calls.Transcripts = job.answers
	return snapshot, calls, err
}

// makeCalls starts the server again as it was listed, and so with no network.
func (j *buildJob) makeCalls(ctx context.Context, listed attempt) (fault error) {
	if calls := contract.Callable(j.calls, listed.catalog); len(calls) > 0 {
		j.report("call", text.Count(len(calls), "call")+" of the policy")
		j.answers = j.collector(j.connect(listed, &fault)).Call(ctx, listed.catalog, calls)
	}
	return fault
}

// callUnconfined makes the calls of a server outside a sandbox, if it may. collector is nil if there is none.
func (s Scanner) callUnconfined(ctx context.Context, collector *mcp.Collector, head *audit.Snapshot) contract.Calls {
	calls := contract.Callable(s.callsFor(head.Name), audited(head))
	switch {
	case collector == nil:
		return contract.Calls{NotRun: notRunning}
	case !s.AllowCalls || len(calls) == 0:
		return contract.Calls{NotRun: notConfined}
	}
	s.progress("making %s of the policy", text.Count(len(calls), "call"))
	return contract.Calls{Transcripts: collector.Call(ctx, head.Catalog, calls)}
}

// audited gives the catalog of a snapshot that has a whole one. The snapshot may be nil.
func audited(snapshot *audit.Snapshot) *audit.Catalog {
	if snapshot == nil || snapshot.Failure != nil {
		return nil
	}
	return snapshot.Catalog
}

// enforce gives the pairs with the breaches of a policy in place of any that they had. The base is
// held to the same contracts, so that the delta is fair, but has no answers to calls.
func enforce(policy audit.Policy, pairs []pair) []pair {
	heads, bases := make([]contract.Server, len(pairs)), make([]contract.Server, len(pairs))
	for i, p := range pairs {
		name := cmp.Or(p.base, p.head).Name // The base's, which a pull request cannot choose.
		heads[i] = contract.Server{Name: name, Catalog: audited(p.head), Base: audited(p.base), Calls: p.calls, Blocked: !p.notSetUp, Alone: p.alone, Mended: p.mended}
		if p.head != nil && p.head.Name != name {
			heads[i].NewName = p.head.Name
		}
		bases[i] = contract.Server{Name: name, Catalog: audited(p.base), Blocked: p.base != nil && !p.notSetUp, Alone: p.alone, Mended: p.mended}
	}
	onHead, onBase := contract.Enforce(policy, heads), contract.Enforce(policy, bases)
	pairs = slices.Clone(pairs)
	for i, p := range pairs {
		pairs[i].head, pairs[i].base = withBreaches(p.head, onHead[i].Breaches), withBreaches(p.base, onBase[i].Breaches)
		pairs[i].guarantees = onHead[i].Guarantees
	}
	return pairs
}

func withBreaches(snapshot *audit.Snapshot, breaches []audit.Finding) *audit.Snapshot {
	if snapshot == nil {
		return nil
	}
	changed := *snapshot
	changed.Findings = slices.Concat(breaches, slices.DeleteFunc(slices.Clone(snapshot.Findings), audit.Finding.IsBreach))
	return &changed
}

// enforceOnTrial holds a build with fixes to the contracts. It is not called, so the head's answers stand.
func (r *Result) enforceOnTrial(server int, trial *audit.Snapshot) *audit.Snapshot {
	pairs := slices.Clone(r.pairs)
	pairs[server].head = trial
	return enforce(r.scanner.Policy, pairs)[server].head
}

func leavesUnrun(server audit.Server) bool {
	return slices.ContainsFunc(server.Contracts, func(g audit.Guarantee) bool { return g.State == audit.GuaranteeNotRun })
}
