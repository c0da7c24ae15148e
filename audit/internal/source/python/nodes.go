package python

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

var comprehensions = []string{"list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression"}

// filling lists the children of n that fill a role.
func filling(n *syntax.Node, role string) []*syntax.Node {
	return lists.Filter(n.Parts(), func(child *syntax.Node) bool { return child.Role == role })
}

// bare strips parentheses, and the node that the grammar puts around an annotation.
func bare(n *syntax.Node) *syntax.Node {
	for n.Is("parenthesized_expression", "type") {
		n = n.Child(0)
	}
	return n
}

// lastName is c in the expressions c, a.b.c and a.b.c(d).
func lastName(n *syntax.Node) string {
	switch {
	case n.Is("call"):
		return lastName(n.Field("function"))
	case n.Is("attribute"):
		return n.Field("attribute").Text()
	case n.Is("identifier"):
		return n.Text()
	}
	return ""
}

// lastPart is c in the dotted name a.b.c.
func lastPart(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

// decoratorsOf lists the expressions that decorate a function or class, outermost first.
func decoratorsOf(definition *syntax.Node) []*syntax.Node {
	if definition == nil || !definition.Parent.Is("decorated_definition") {
		return nil
	}
	var decorators []*syntax.Node
	for _, child := range definition.Parent.Children {
		if child.Is("decorator") && child.Child(0) != nil {
			decorators = append(decorators, child.Child(0))
		}
	}
	return decorators
}

func decorator(definition *syntax.Node, names ...string) *syntax.Node {
	return lists.Find(decoratorsOf(definition), func(d *syntax.Node) bool { return slices.Contains(names, lastName(d)) })
}

// docstring is the string that opens a module, class or function.
func docstring(definition *syntax.Node) *syntax.Node {
	if definition.Is("module") {
		return loneString(definition.Child(0))
	}
	return loneString(definition.Field("body").Child(0))
}

func loneString(statement *syntax.Node) *syntax.Node {
	if statement.Is("expression_statement") && statement.Child(0).Is("string", "concatenated_string") {
		return statement.Child(0)
	}
	return nil
}

// parameterName is the identifier that a parameter binds, and nil for the separators / and *.
func parameterName(parameter *syntax.Node) *syntax.Node {
	for parameter != nil && !parameter.Is("identifier") {
		parameter = parameter.Child(0)
	}
	return parameter
}

// isSplat reports whether a parameter, with or without a type, is a splat of one of the kinds.
func isSplat(parameter *syntax.Node, kinds ...string) bool {
	return parameter.Is(kinds...) || parameter.Child(0).Is(kinds...)
}

// classOf is the class of which function is a method that takes self or cls.
func classOf(function *syntax.Node) *syntax.Node {
	if class := scopeOf(function); class.Is("class_definition") && decorator(function, "staticmethod") == nil {
		return class
	}
	return nil
}

// walkScope visits what a scope runs itself. It enters no function or class within it.
func walkScope(n *syntax.Node, visit func(*syntax.Node)) {
	for _, child := range n.Parts() {
		visit(child)
		if !child.Is("function_definition", "class_definition", "lambda", "string") && !child.Is(comprehensions...) {
			walkScope(child, visit)
		}
	}
}

// keyOf is the key, keyword or variable that n is the value of, or else n.
func keyOf(n *syntax.Node) *syntax.Node {
	if n.Parent.Is("pair", "keyword_argument", "assignment") {
		return n.Parent.Child(0)
	}
	return n
}
