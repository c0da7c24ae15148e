package javascript

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// constructorIdiom is new McpServer(…) and the low-level new Server(…).
var constructorIdiom = idiom{
	markers:   []string{"McpServer(", "@modelcontextprotocol/"},
	recognize: recognizeConstructor,
}

func recognizeConstructor(e *evaluator, n *syntax.Node) (declaration, bool) {
	if !n.Is("new_expression") {
		return declaration{}, false
	}
	c := asCall(n)
	class := e.eval(c.callee)
	// Many packages export a Server, so that name alone says nothing.
	official := strings.Contains(class.pkg, "@modelcontextprotocol/") && (class.export == "Server" || class.export == "McpServer")
	return declaration{kind: audit.KindServer, at: c.callee}, official || c.name == "McpServer"
}
