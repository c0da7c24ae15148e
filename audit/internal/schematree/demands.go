package schematree

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// Requires reports whether the schema refuses every object that lacks the named property.
func (t *Tree) Requires(name string) bool {
	return t.demands(func(n *Node) bool {
		return slices.ContainsFunc(n.Get("required").Items(), func(v *jsontree.Value) bool { return v.IsString() && v.Text() == name })
	})
}

// RefusesUnknown reports whether the schema refuses every object with a property that it does not name.
func (t *Tree) RefusesUnknown() bool {
	return t.demands(func(n *Node) bool {
		unevaluated := n.Get("unevaluatedProperties")
		sealed := t.Dialect >= Draft2019 && unevaluated.IsBool() && !unevaluated.IsTrue() && n.Get("additionalProperties") == nil
		return (n.IsClosed() || sealed) && len(n.Get("patternProperties").Members()) == 0
	})
}

// demands reports whether each value has to pass some schema that says so: the root, what that
// refers to, a part of an allOf, or every alternative of an anyOf or oneOf.
func (t *Tree) demands(says func(*Node) bool) bool {
	known := map[*Node]bool{}
	var holds func(n *Node, steps int) bool
	holds = func(n *Node, steps int) bool {
		if answer, seen := known[n]; seen || n == nil || steps > MaxDepth {
			return answer
		}
		known[n] = false
		answer := says(n) || holds(n.Target, steps+1)
		// unanimous has an entry for each keyword of alternatives that the schema has.
		unanimous := map[string]bool{}
		for _, child := range n.Children {
			switch child.Keyword {
			case "allOf":
				answer = answer || holds(child, steps+1)
			case "anyOf", "oneOf":
				soFar, seen := unanimous[child.Keyword]
				unanimous[child.Keyword] = (soFar || !seen) && holds(child, steps+1)
			}
		}
		known[n] = answer || unanimous["anyOf"] || unanimous["oneOf"]
		return known[n]
	}
	return holds(t.Root, 0)
}
