// Package tokens estimates, offline, what text costs in a model's context.
package tokens

import (
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

var vocabulary = sync.OnceValue(codec.NewO200kBase)

// Prepare loads the vocabulary in the background, for a caller that is about to wait for a server.
func Prepare() { go vocabulary() }

// ToolText is what a client puts in the context for a tool: its name, its description, and its
// input schema as compact JSON.
func ToolText(tool *jsontree.Value) string {
	return tool.Get("name").Text() + " " + tool.Get("description").Text() + " " + tool.Get("inputSchema").Canonical()
}

// Count counts by OpenAI's o200k vocabulary. Text beyond any model's use is counted by its size.
func Count(content string) int {
	const longestCounted, usualBytesPerToken = 256 << 10, 4
	counted := content[:min(len(content), longestCounted)]
	count, err := vocabulary().Count(counted)
	if err != nil {
		count = len(counted) / usualBytesPerToken
	}
	return count + (len(content)-len(counted))/usualBytesPerToken
}
