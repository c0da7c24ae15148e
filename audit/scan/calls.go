package scan

import (
	"context"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/contract"
	"github.com/mcp-referee/mcp-referee/audit/internal/mcp"
	"github.com/mcp-referee/mcp-referee/audit/text"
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
