package javascript

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// member is a key of an object, a class, an enum, a module or a schema. In a sequence of members,
// the zero member stands for any number that could not be followed.
type member struct {
	name  string
	node  *syntax.Node
	value term
	// maybe is set when the member is there only under some condition.
	maybe bool
	// export is set when the member is a name that a module offers.
	export *module
}

func (m member) found() bool { return m.node != nil }

func (m member) keyValue() value { return value{key: &m, via: keyOf(m.node)} }

func (e *evaluator) valueOf(m member) value {
	switch {
	case m.export != nil:
		return e.exported(m.export, m.name, map[*module]bool{})
	case m.node.Is("method_definition") && slices.Contains(strings.Fields(m.node.File.Text[m.node.Start:keyOf(m.node).Start]), "get"):
		return e.result(m.value)
	}
	return e.eval(m.value)
}

// sequence yields members, those that override first. It reports whether it ran to its end.
type sequence func(yield func(member) bool) bool

// list gives the member in force for each key, and whether there can be no others.
func (members sequence) list() (all []member, complete bool) {
	seen, complete := map[string]bool{}, true
	members(func(m member) bool {
		if !m.found() {
			complete = false
		} else if !seen[m.name] {
			seen[m.name], all = true, append(all, m)
		}
		return true
	})
	slices.Reverse(all)
	return all, complete
}

// member finds what gives key its value. When nothing does, known tells "absent" from "something
// that cannot be followed may set it".
func (e *evaluator) member(of value, key string) (m member, known bool) {
	return e.pick(e.membersOf(of), key)
}

// pick is member for any sequence.
func (e *evaluator) pick(members sequence, key string) (first member, known bool) {
	// The key is hidden if something that cannot be followed may override it, and contested if several branches declare it.
	var hidden, contested bool
	members(func(m member) bool {
		switch {
		case !m.found():
			hidden = hidden || !first.found()
		case m.name != key:
		case first.found():
			contested = first.node != m.node
		default:
			first = m
		}
		return !first.found() || first.maybe && !contested
	})
	e.doubt, e.contested = e.doubt || first.found() && hidden, e.contested || contested
	return first, !hidden && !contested
}

func (e *evaluator) allMembers(of value) ([]member, bool) { return e.membersOf(of).list() }

func (e *evaluator) membersOf(of value) sequence {
	return func(yield func(member) bool) bool {
		if e.exhausted() {
			return yield(member{})
		}
		if !e.writtenMembers(of, yield) {
			return false
		}
		switch n := of.node; {
		case of.absent:
			return true
		case of.module != nil:
			return e.moduleMembers(of.module, yield)
		case n.Is("object"):
			return e.literalMembers(of.term, n.Children, yield)
		case n.Is("enum_declaration"):
			return e.literalMembers(of.term, n.Field("body").Parts(), yield)
		case n.Is(classKinds...):
			return e.classMembers(of, of, yield)
		case of.shape:
			return e.propertiesOf(value{term: of.term})(yield)
		case asCall(n).callee.Text() == "Object.assign":
			return e.merged(of.term, asCall(n).all(), e.membersOf, yield)
		case isDeclaring(n) && len(asCall(n).all()) == 1:
			// A package's defineTool({ … }) is taken to keep what it is given.
			e.doubt = true
			return e.membersOf(e.forced(e.eval(of.sub(asCall(n).argument(0)))))(yield)
		}
		if branches := branchesOf(of.node); branches != nil {
			return e.merged(of.term, branches, e.membersOf, conditionally(yield))
		}
		return yield(member{})
	}
}

// branchesOf lists the values that a conditional expression may have.
func branchesOf(n *syntax.Node) []*syntax.Node {
	switch {
	case n.Is("ternary_expression"):
		return []*syntax.Node{n.Field("alternative"), n.Field("consequence")}
	case n.Is("binary_expression") && n.Field("operator").Is("&&"):
		return []*syntax.Node{n.Field("right")}
	}
	return nil
}

func conditionally(yield func(member) bool) func(member) bool {
	return func(m member) bool {
		m.maybe = true
		return yield(m)
	}
}

// merged yields the members of several expressions, of which the last prevails.
func (e *evaluator) merged(within term, parts []*syntax.Node, open func(value) sequence, yield func(member) bool) bool {
	for _, part := range slices.Backward(parts) {
		if !open(e.eval(within.sub(part)))(yield) {
			return false
		}
	}
	return true
}

func (e *evaluator) literalMembers(within term, nodes []*syntax.Node, yield func(member) bool) bool {
	for _, n := range slices.Backward(nodes) {
		if e.exhausted() {
			return yield(member{})
		}
		if n.Is("spread_element") {
			if !e.membersOf(e.eval(within.sub(n.Child(0))))(yield) {
				return false
			}
			continue
		}
		m := member{name: memberName(n), node: n, value: within.sub(valueOf(n))}
		if key := keyOf(n); key.Is("computed_property_name") {
			m.name = string(e.text(within.sub(key.Child(0))))
		}
		if n.Is("ERROR") || !match.Pattern(m.name).Whole() {
			m = member{}
		}
		if !yield(m) {
			return false
		}
	}
	return true
}

// writtenMembers yields what statements such as `shape.limit = …` add to an object.
func (e *evaluator) writtenMembers(of value, yield func(member) bool) bool {
	for _, write := range slices.Backward(of.writes) {
		var m member
		if e.exhausted() {
			return yield(m)
		}
		if target := unwrap(write.Field("left")); target.Is("member_expression") && unwrap(target.Field("object")).Is("identifier") {
			m = member{name: keyOf(write).Text(), node: write, value: of.sub(valueOf(write)), maybe: true}
		}
		if !yield(m) {
			return false
		}
	}
	return true
}

func (e *evaluator) moduleMembers(m *module, yield func(member) bool) bool {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(m.exports.named))) {
		n := m.exports.named[name].node
		if e.exhausted() {
			return yield(member{})
		}
		if !yield(member{name: name, node: n, value: term{node: valueOf(n)}, export: m}) {
			return false
		}
	}
	for _, specifier := range m.exports.forwarded {
		if !e.membersOf(e.imported(m, specifier))(yield) {
			return false
		}
	}
	return m.exports.object == nil || e.membersOf(e.eval(term{node: m.exports.object}))(yield)
}
