package javascript

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// registerIdiom is the official SDK's server.registerTool(name, config, handler) and its siblings.
var registerIdiom = idiom{
	markers:   []string{"registerTool", "registerPrompt", "registerResource"},
	recognize: recognizeRegistration,
}

func recognizeRegistration(e *evaluator, n *syntax.Node) (declaration, bool) {
	c := asCall(n)
	// A bare registerTool(…) is the project's own function, with a signature of its own.
	if c.receiver == nil || c.argument(1) == nil {
		return declaration{}, false
	}
	d := declaration{at: c.argument(0), config: c.argument(1)}
	switch c.name {
	case "registerTool", "registerToolTask":
		d.kind, d.uses = audit.KindTool, []*syntax.Node{d.config}
	case "registerPrompt":
		d.kind = audit.KindPrompt
	case "registerResource":
		d.kind, d.at, d.config = audit.KindResource, c.argument(1), c.argument(2)
		if template := asCall(e.eval(d.at).node); template.name == "ResourceTemplate" {
			d.kind, d.at = audit.KindTemplate, template.argument(0)
		}
	default:
		return declaration{}, false
	}
	d.name, _ = e.text(d.at)
	return d, true
}
