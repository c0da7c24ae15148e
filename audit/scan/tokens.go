package scan

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/tokens"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// tokenCount is the cost of the instructions and all tools together, and that of each tool.
type tokenCount struct {
	total int
	tools []audit.ToolTokens
}

func countTokens(catalog *audit.Catalog) tokenCount {
	const longestName = 256
	counter := tokens.Counter{}
	count := tokenCount{total: counter.Count(jsontree.Lenient(catalog.Instructions).Text())}
	for _, raw := range catalog.Tools {
		tool := jsontree.Lenient(raw)
		cost := audit.ToolTokens{Name: text.Shorten(tool.Get("name").Text(), longestName), Tokens: counter.Count(tokens.ToolText(tool))}
		count.total, count.tools = count.total+cost.Tokens, append(count.tools, cost)
	}
	return count
}
