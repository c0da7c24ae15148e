package scan

import (
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

var vocabulary = sync.OnceValue(codec.NewO200kBase)

// countTokens estimates what a client puts in the model's context: the instructions, and each
// tool's name, description and input schema as compact JSON.
func countTokens(catalog *audit.Catalog) int {
	total := tokensIn(jsontree.Lenient(catalog.Instructions).Text())
	for _, raw := range catalog.Tools {
		tool := jsontree.Lenient(raw)
		total += tokensIn(tool.Get("name").Text() + " " + tool.Get("description").Text() + " " + tool.Get("inputSchema").Canonical())
	}
	return total
}

func tokensIn(content string) int {
	count, err := vocabulary().Count(content)
	if err != nil {
		const usualBytesPerToken = 4
		return len(content) / usualBytesPerToken
	}
	return count
}
