package javascript

import (
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// usage records which tools each object and each member may feed. It errs towards "may".
type usage struct {
	// pending tools are traced only when a fix needs the answer, since tracing parses imports.
	pending []declaration
	tools   map[match.Span][]string
}

// Feeds names the tools that a declaration may shape. A tool whose name is unknown is "".
func (x *Index) Feeds(declared match.Span) []string {
	for _, tool := range x.usage.pending {
		x.trace(tool)
	}
	x.usage.pending = nil
	return x.usage.tools[declared]
}

func (x *Index) trace(tool declaration) {
	seen := map[*syntax.Node]bool{}
	for queue := append([]*syntax.Node(nil), tool.uses...); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if n == nil || seen[n] {
			continue
		}
		seen[n] = true
		if n.Is("object", "pair", "shorthand_property_identifier") {
			x.usage.tools[n.Span()] = append(x.usage.tools[n.Span()], tool.name)
		}
		queue = append(queue, x.dependencies(n)...)
	}
}

// dependencies lists the nodes that n takes its value from.
func (x *Index) dependencies(n *syntax.Node) []*syntax.Node {
	e := x.evaluator()
	e.optimistic = true
	switch n.Kind {
	case "identifier", "shorthand_property_identifier":
		return []*syntax.Node{e.eval(n).node}
	case "pair":
		if key := keyOf(n).Text(); key == "outputSchema" || key == "handler" {
			return nil
		}
	case "member_expression":
		owner, key := e.eval(n.Field("object")), n.Field("property").Text()
		if owner.module != nil {
			return []*syntax.Node{e.eval(n).node}
		}
		if owner.node.Is("object") || owner.shape {
			if member, _ := e.member(owner, key); member != nil {
				return []*syntax.Node{member}
			}
		}
	}
	return n.Children
}
