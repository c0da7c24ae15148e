package javascript

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// binding is what a name stands for. The zero binding has no known value, but still hides the
// same name in outer scopes.
type binding struct {
	// One of these three gives the whole value: an expression, the specifier of an import, or
	// the function or loop that is handed it at position.
	init     *syntax.Node
	from     string
	owner    *syntax.Node
	position int
	// keys lead from the whole value to the part that is imported or destructured.
	keys []string
	// fallback is the default value.
	fallback *syntax.Node
	// assignments give the name another value, and writes change the object that it holds.
	assignments, writes []*syntax.Node
}

func (b binding) at(key string) binding {
	b.keys, b.fallback = append(slices.Clip(b.keys), key), nil
	return b
}

type scopedName struct {
	scope *syntax.Node
	name  string
}

// scopes holds every name that one file declares.
type scopes map[scopedName]*binding

func newScopes(root *syntax.Node) scopes {
	s := scopes{}
	root.Walk(s.declare)
	root.Walk(s.noteMutation)
	return s
}

// find gives the binding that a name has at a place, or nil for a global.
func (s scopes) find(name string, place *syntax.Node) *binding {
	for scope := place.Parent; scope != nil; scope = scope.Parent {
		if b, ok := s[scopedName{scope, name}]; ok {
			return b
		}
	}
	return nil
}

func (s scopes) declare(n *syntax.Node) {
	switch n.Kind {
	case "variable_declarator":
		scope := enclosingScope(n, n.Parent.Is("variable_declaration"))
		s.bind(scope, n.Field("name"), binding{init: n.Field("value")})
	case "function_declaration", "generator_function_declaration", "class_declaration", "abstract_class_declaration", "enum_declaration":
		s.bind(enclosingScope(n, false), n.Field("name"), binding{init: n})
	case "function_expression", "generator_function":
		s.bind(n, n.Field("name"), binding{init: n})
	case "formal_parameters":
		for i, parameter := range n.Children {
			s.bind(n.Parent, parameter, binding{owner: n.Parent, position: i})
		}
	case "arrow_function":
		s.bind(n, n.Field("parameter"), binding{owner: n})
	case "catch_clause":
		s.bind(n, n.Field("parameter"), binding{})
	case "for_in_statement":
		if n.Field("kind") != nil {
			s.bind(n, n.Field("left"), binding{owner: n})
		}
	case "import_clause":
		s.declareImports(n)
	}
}

func enclosingScope(n *syntax.Node, hoisted bool) *syntax.Node {
	for n = n.Parent; n.Parent != nil; n = n.Parent {
		if n.Is(functionKinds...) || !hoisted && n.Is("statement_block", "for_statement", "switch_body") {
			break
		}
	}
	return n
}

func (s scopes) declareImports(clause *syntax.Node) {
	scope, whole := enclosingScope(clause, false), binding{from: nameOf(clause.Parent.Field("source"))}
	clause.Walk(func(n *syntax.Node) {
		switch {
		case n.Is("identifier") && n.Parent == clause:
			s.bind(scope, n, whole.at("default"))
		case n.Is("namespace_import"):
			s.bind(scope, n.Child(0), whole)
		case n.Is("import_specifier"):
			s.bind(scope, n.Child(-1), whole.at(nameOf(n.Field("name"))))
		}
	})
}

// bind declares each name in a pattern.
func (s scopes) bind(scope, pattern *syntax.Node, b binding) {
	switch {
	case pattern.Is("identifier", "type_identifier", "shorthand_property_identifier_pattern"):
		name := scopedName{scope, pattern.Text()}
		if earlier := s[name]; earlier != nil {
			b.assignments = slices.Concat(earlier.assignments, []*syntax.Node{earlier.init})
		}
		s[name] = new(b)
	case pattern.Is("pair_pattern"):
		s.bind(scope, pattern.Field("value"), b.at(nameOf(pattern.Field("key"))))
	case pattern.Is("object_pattern"):
		for _, part := range pattern.Children {
			if key := cmp.Or(part.Field("left"), part); key.Is("shorthand_property_identifier_pattern") {
				s.bind(scope, part, b.at(key.Text()))
			} else {
				s.bind(scope, part, b)
			}
		}
	case pattern.Is("array_pattern"):
		for i, part := range pattern.Children {
			s.bind(scope, part, b.at(strconv.Itoa(i)))
		}
	case pattern.Is("rest_pattern"):
		// The rest of an object holds all that its siblings do not ask for.
		if !pattern.Parent.Is("object_pattern") {
			b = binding{}
		}
		s.bind(scope, pattern.Child(0), b)
	case pattern.Is("required_parameter", "optional_parameter"):
		b.fallback = pattern.Field("value")
		s.bind(scope, pattern.Field("pattern"), b)
	case pattern.Is("assignment_pattern", "object_assignment_pattern"):
		b.fallback = pattern.Field("right")
		s.bind(scope, pattern.Field("left"), b)
	}
}

func (s scopes) noteMutation(n *syntax.Node) {
	var target *syntax.Node
	switch n.Kind {
	case "assignment_expression", "augmented_assignment_expression":
		target = unwrap(n.Field("left"))
	case "call_expression":
		if c := asCall(n); c.callee.Text() == "Object.assign" {
			target = unwrap(c.argument(0))
		} else if c.name == "push" {
			target = unwrap(c.receiver)
		}
	}
	root := target
	for root.Is("member_expression", "subscript_expression") {
		root = unwrap(root.Field("object"))
	}
	if !root.Is("identifier") {
		return
	}
	switch b := s.find(root.Text(), root); {
	case b == nil:
	case root == target && !n.Is("call_expression"):
		b.assignments = append(b.assignments, n.Field("right"))
	default:
		b.writes = append(b.writes, n)
	}
}
