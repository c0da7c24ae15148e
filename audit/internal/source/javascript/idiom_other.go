package javascript

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// otherToolsIdiom notices server.tool(name, …) and { name, inputSchema } objects, so that a schema
// which they share with a registerTool call is known to be shared.
var otherToolsIdiom = idiom{
	markers:   []string{".tool(", "addTool", "inputSchema"},
	recognize: recognizeOtherTool,
}

func recognizeOtherTool(e *evaluator, n *syntax.Node) (declaration, bool) {
	d := declaration{kind: audit.KindTool, opaque: true}
	if c := asCall(n); c.name == "tool" && c.argument(1) != nil {
		d.at, d.uses = c.argument(0), c.arguments.Children[:len(c.arguments.Children)-1]
	} else if n.Is("object") {
		for _, member := range n.Children {
			if key := keyOf(member).Text(); key == "name" {
				d.at = valueOf(member)
			} else if slices.Contains([]string{"inputSchema", "schema", "parameters"}, key) {
				d.uses = append(d.uses, member)
			}
		}
	}
	if d.at == nil || d.uses == nil {
		return declaration{}, false
	}
	d.name, _ = e.text(d.at)
	return d, true
}
