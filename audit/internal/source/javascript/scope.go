package javascript

import "github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"

// binding is what a name stands for. With neither init nor from, as for a parameter, its value is
// unknown, but it still hides the same name in outer scopes.
type binding struct {
	init *syntax.Node
	// from is the specifier of an import.
	from string
	// key is the export, or the destructured property of init. Empty means the whole.
	key string
	// mutated is set when the file assigns to the name or to one of its properties.
	mutated bool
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

// find gives the binding that an identifier refers to, or nil for a global.
func (s scopes) find(identifier *syntax.Node) *binding {
	name := identifier.Text()
	for scope := identifier.Parent; scope != nil; scope = scope.Parent {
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
	case "function_declaration", "generator_function_declaration", "class_declaration", "enum_declaration":
		s.bind(enclosingScope(n, false), n.Field("name"), binding{init: n})
	case "function_expression", "generator_function":
		s.bind(n, n.Field("name"), binding{})
	case "formal_parameters":
		s.bind(n.Parent, n, binding{})
	case "arrow_function", "catch_clause":
		s.bind(n, n.Field("parameter"), binding{})
	case "for_in_statement":
		if n.Field("kind") != nil {
			s.bind(n, n.Field("left"), binding{})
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
	scope, from := enclosingScope(clause, false), nameOf(clause.Parent.Field("source"))
	clause.Walk(func(n *syntax.Node) {
		switch {
		case n.Is("identifier") && n.Parent == clause:
			s.bind(scope, n, binding{from: from, key: "default"})
		case n.Is("namespace_import"):
			s.bind(scope, n.Child(0), binding{from: from})
		case n.Is("import_specifier"):
			s.bind(scope, n.Child(-1), binding{from: from, key: nameOf(n.Field("name"))})
		}
	})
}

// bind declares each name in a pattern. It knows the values of `a` and `{ a, b: c }`.
func (s scopes) bind(scope, pattern *syntax.Node, b binding) {
	switch {
	case pattern.Is("identifier", "type_identifier", "shorthand_property_identifier_pattern"):
		name := scopedName{scope, pattern.Text()}
		_, b.mutated = s[name]
		s[name] = &b
	case pattern.Is("object_pattern"):
		for _, part := range pattern.Children {
			switch {
			case b.key == "" && part.Is("shorthand_property_identifier_pattern"):
				s.bind(scope, part, binding{init: b.init, key: part.Text()})
			case b.key == "" && part.Is("pair_pattern"):
				s.bind(scope, part.Field("value"), binding{init: b.init, key: nameOf(part.Field("key"))})
			default:
				s.bind(scope, part, binding{})
			}
		}
	case pattern.Is("formal_parameters", "array_pattern", "rest_pattern"):
		for _, part := range pattern.Children {
			s.bind(scope, part, binding{})
		}
	case pattern.Is("required_parameter", "optional_parameter"):
		s.bind(scope, pattern.Field("pattern"), binding{})
	case pattern.Is("assignment_pattern", "object_assignment_pattern"):
		s.bind(scope, pattern.Field("left"), binding{})
	case pattern.Is("pair_pattern"):
		s.bind(scope, pattern.Field("value"), binding{})
	}
}

func (s scopes) noteMutation(n *syntax.Node) {
	var target *syntax.Node
	switch n.Kind {
	case "assignment_expression", "augmented_assignment_expression":
		target = n.Field("left")
	case "unary_expression":
		if n.Field("operator").Is("delete") {
			target = n.Field("argument")
		}
	case "call_expression":
		if c := asCall(n); c.callee.Text() == "Object.assign" {
			target = c.argument(0)
		}
	}
	for target = unwrap(target); target.Is("member_expression", "subscript_expression"); {
		target = unwrap(target.Field("object"))
	}
	if !target.Is("identifier") {
		return
	}
	if b := s.find(target); b != nil {
		b.mutated = true
	}
}
