package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/schematree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// eachSchema makes a check out of one that looks at every schema within a tool, input and output.
func eachSchema(inspect func(tool *item, n *schematree.Node)) check {
	return eachTool(func(tool *item) {
		for _, tree := range []*schematree.Tree{tool.input, tool.output} {
			for _, n := range tree.Nodes {
				inspect(tool, n)
			}
		}
	})
}

// eachInputSchema is eachSchema for the schemas that arguments are held to.
func eachInputSchema(inspect func(tool *item, n *schematree.Node)) check {
	return eachSchema(func(tool *item, n *schematree.Node) {
		if n.Tree() == tool.input && n.Used {
			inspect(tool, n)
		}
	})
}

// placeOf names a schema at the start of a sentence: "Parameter `filter.tags[]` of tool `search`".
func placeOf(tool *item, n *schematree.Node) string {
	noun, whole := "Parameter", "input"
	if n.Tree() == tool.output {
		noun, whole = "Output field", "output"
	}
	var steps []string
	for ; n.Parent != nil; n = n.Parent {
		if n.IsDefinition() {
			steps, noun = append(steps, "."+n.Key), "Definition"
			break
		}
		if n.IsProperty() {
			steps = append(steps, "."+n.Key)
		} else if n.Keyword == "items" || n.Keyword == "prefixItems" {
			steps = append(steps, "[]")
		}
	}
	if len(steps) == 0 {
		return fmt.Sprintf("The %s schema of tool %s", whole, tool.label)
	}
	slices.Reverse(steps)
	return fmt.Sprintf("%s %s of tool %s", noun, text.Quote(strings.TrimPrefix(strings.Join(steps, ""), ".")), tool.label)
}
