package schematree

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// Group is a set of schemas that branches and references join, so that they are about one value.
// A definition that is shared joins its users, so a group may know too much but never too little.
type Group struct {
	// Properties holds, by name, the schemas that any member gives a property.
	Properties map[string][]*Node
	// Dynamic is set when a member takes properties that it does not name, or cannot be seen.
	Dynamic bool
}

// Group is the group that the schema belongs to.
func (n *Node) Group() *Group {
	if n.group != nil {
		return n.group
	}
	group := &Group{Properties: map[string][]*Node{}, Dynamic: n.tree.Cut != nil}
	for pending := []*Node{n}; len(pending) > 0; pending = pending[1:] {
		member := pending[0]
		if member == nil || member.group != nil {
			continue
		}
		member.group = group
		group.Dynamic = group.Dynamic || member.takesUnnamed()
		pending = append(append(pending, member.Target), member.referrers...)
		if member.IsBranch() {
			pending = append(pending, member.Parent)
		}
		for _, child := range member.Children {
			if child.IsBranch() {
				pending = append(pending, child)
			} else if child.IsProperty() {
				group.Properties[child.Key] = append(group.Properties[child.Key], child)
			}
		}
	}
	return group
}

func (n *Node) takesUnnamed() bool {
	isMap := len(n.Get("additionalProperties").Members()) > 0 || n.Get("propertyNames") != nil && n.Get("properties") == nil
	return isMap || n.Get("patternProperties") != nil || n.Get("$ref") != nil && n.Target == nil
}

// TopLevel is the root with the schemas that its branches and references add to it.
func (t *Tree) TopLevel() map[*Node]bool {
	top := map[*Node]bool{}
	for pending := []*Node{t.Root}; len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		if n == nil || top[n] {
			continue
		}
		top[n] = true
		pending = append(pending, n.Target)
		for _, child := range n.Children {
			if child.IsBranch() {
				pending = append(pending, child)
			}
		}
	}
	return top
}

// Nesting is how many levels of objects a value of the schema can have. Recursion counts once.
func (t *Tree) Nesting() int {
	levels := map[*Node]int{}
	var measure func(n *Node, steps int) int
	measure = func(n *Node, steps int) int {
		if known, seen := levels[n]; seen || n == nil || steps > MaxDepth {
			return known
		}
		levels[n] = 0
		most := measure(n.Target, steps+1)
		for _, child := range n.Children {
			switch {
			case child.IsProperty():
				most = max(most, 1+measure(child, steps+1))
			case !child.IsDefinition():
				most = max(most, measure(child, steps+1))
			}
		}
		levels[n] = most
		return most
	}
	return measure(t.Root, 0)
}

// Requires reports whether the schema refuses every object that lacks the named property.
func (t *Tree) Requires(name string) bool {
	return t.allValuesPass(func(n *Node) bool {
		return slices.ContainsFunc(n.Get("required").Items(), func(v *jsontree.Value) bool { return v.IsString() && v.Text() == name })
	})
}

// RefusesUnknown reports whether the schema refuses every object with a property that it does not name.
func (t *Tree) RefusesUnknown() bool {
	return t.allValuesPass(func(n *Node) bool {
		sealed := t.Dialect >= Draft2019 && n.Get("unevaluatedProperties").IsFalse() && n.Get("additionalProperties") == nil
		return (n.IsClosed() || sealed) && len(n.Get("patternProperties").Members()) == 0
	})
}

// allValuesPass reports whether each value has to pass some schema that says so: the root, what that
// refers to, a part of an allOf, or every alternative of an anyOf or oneOf.
func (t *Tree) allValuesPass(says func(*Node) bool) bool {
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
