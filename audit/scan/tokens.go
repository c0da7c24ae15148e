package scan

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
	"github.com/mcp-referee/mcp-referee/audit/internal/tokens"
)

// countTokens gives the cost of the instructions and all tools together, and that of each tool.
func countTokens(catalog *audit.Catalog) (total int, tools []audit.ToolTokens) {
	const longestName = 256
	total = tokens.Count(jsontree.Lenient(catalog.Instructions).Text())
	for _, raw := range catalog.Tools {
		tool := jsontree.Lenient(raw)
		cost := audit.ToolTokens{Name: text.Shorten(tool.Get("name").Text(), longestName), Tokens: tokens.Count(tokens.ToolText(tool))}
		total, tools = total+cost.Tokens, append(tools, cost)
	}
	return total, tools
}
