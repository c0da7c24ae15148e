package scan

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/mcp"
	"github.com/mcp-referee/mcp-referee/audit/internal/parallel"
	"github.com/mcp-referee/mcp-referee/audit/internal/poison"
	"github.com/mcp-referee/mcp-referee/audit/internal/tokens"
	"github.com/mcp-referee/mcp-referee/audit/rules"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// prepareToLint uses the time that a server takes to start.
func prepareToLint() {
	poison.Prepare()
	tokens.Prepare()
}

// lint runs the rules on a catalog. It also takes what a failed server gave, since its findings often explain the failure.
func (s Scanner) lint(name string, catalog *audit.MaskedCatalog, failure *audit.Failure) *audit.Snapshot {
	if failure == nil {
		failure = mcp.NothingListed(catalog.Raw())
	}
	snapshot := &audit.Snapshot{Name: name, Catalog: catalog, Failure: failure}
	if catalog != nil {
		counted := parallel.Ahead(func() tokenCount { return countTokens(catalog) })
		snapshot.Findings = rules.Lint(catalog, s.Policy.Clients)
		snapshot.Classic = rules.ClassicScore(snapshot.Findings)
		snapshot.Tokens, snapshot.ToolTokens = counted().total, counted().tools
	}
	return snapshot
}

// tokenCount is the cost of the instructions and all tools together, and that of each tool.
type tokenCount struct {
	total int
	tools []audit.ToolTokens
}

func countTokens(catalog *audit.MaskedCatalog) tokenCount {
	const longestName = 256
	counter := tokens.Counter{}
	count := tokenCount{total: counter.Count(catalog.Instructions().Text())}
	for _, tool := range catalog.Items(audit.KindTool) {
		cost := audit.ToolTokens{Name: text.Shorten(tool.Name, longestName), Tokens: counter.Count(tokens.ToolText(tool.Value))}
		count.total, count.tools = count.total+cost.Tokens, append(count.tools, cost)
	}
	return count
}
