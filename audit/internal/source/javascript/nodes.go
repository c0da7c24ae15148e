package javascript

import (
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

var functionKinds = []string{
	"arrow_function", "function_expression", "function_declaration", "method_definition",
	"generator_function", "generator_function_declaration",
}

var classKinds = []string{"class", "class_declaration", "abstract_class_declaration"}

// holderOf is the parent of n, past all that unwrap drops.
func holderOf(n *syntax.Node) *syntax.Node {
	parent := n.Parent
	for parent != nil && unwrap(parent) == n {
		parent = parent.Parent
	}
	return parent
}

// unwrap drops what does not change a value: parentheses, await and TypeScript's assertions.
func unwrap(n *syntax.Node) *syntax.Node {
	for {
		switch {
		case n.Is("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression", "await_expression"):
			n = n.Child(0)
		case n.Is("type_assertion", "sequence_expression"):
			n = n.Child(-1)
		default:
			return n
		}
	}
}

// call is a call or a `new` expression, taken apart: receiver.name(arguments).
type call struct {
	callee    *syntax.Node
	receiver  *syntax.Node
	name      string
	arguments *syntax.Node
}

// asCall gives the zero call for any other node.
func asCall(n *syntax.Node) call {
	var c call
	switch {
	case n.Is("call_expression"):
		c.callee = unwrap(n.Field("function"))
	case n.Is("new_expression"):
		c.callee = unwrap(n.Field("constructor"))
	default:
		return c
	}
	c.arguments = n.Field("arguments")
	switch {
	case c.callee.Is("member_expression"):
		c.receiver, c.name = c.callee.Field("object"), c.callee.Field("property").Text()
	case c.callee.Is("identifier"):
		c.name = c.callee.Text()
	}
	return c
}

func (c call) argument(i int) *syntax.Node { return c.arguments.Child(i) }

func (c call) all() []*syntax.Node { return c.arguments.Parts() }

// keyOf is the part of a member that names it.
func keyOf(member *syntax.Node) *syntax.Node {
	switch {
	case member.Is("pair"):
		return member.Field("key")
	case member.Is("method_definition", "enum_assignment", "public_field_definition", "variable_declarator"):
		return member.Field("name")
	case member.Is("field_definition"):
		return member.Field("property")
	case member.Is("assignment_expression", "augmented_assignment_expression"):
		return member.Field("left").Field("property")
	case member.Is("required_parameter", "optional_parameter"):
		return member.Field("pattern")
	}
	return member
}

// valueOf is the expression that gives a member its value.
func valueOf(member *syntax.Node) *syntax.Node {
	switch {
	case member.Is("pair", "enum_assignment", "public_field_definition", "field_definition", "variable_declarator"):
		return member.Field("value")
	case member.Is("assignment_expression", "augmented_assignment_expression"):
		return member.Field("right")
	case member.Is("required_parameter", "optional_parameter"):
		return member.Field("pattern")
	}
	return member
}

// writtenMember is the first member that an object literal itself has under one of the names.
func writtenMember(object *syntax.Node, names ...string) *syntax.Node {
	for _, name := range names {
		if m := object.First(func(m *syntax.Node) bool { return memberName(m) == name }); m != nil {
			return m
		}
	}
	return nil
}

// literal is the content of a string, or of a template without substitutions.
func literal(n *syntax.Node) (string, bool) {
	if !n.Is("string", "template_string") {
		return "", false
	}
	var text strings.Builder
	for _, part := range n.Children {
		piece, ok := stringPart(part)
		if !ok {
			return "", false
		}
		text.WriteString(piece)
	}
	return text.String(), true
}

func stringPart(part *syntax.Node) (string, bool) {
	text := part.Text()
	switch {
	case part.Is("string_fragment"):
		return text, true
	case !part.Is("escape_sequence"):
		return "", false
	case strings.HasPrefix(text, `\u{`):
		code, err := strconv.ParseInt(strings.Trim(text[2:], "{}"), 16, 32)
		return string(rune(code)), err == nil
	case len(text) == 2 && !strings.ContainsAny(text, "bfnrtv0\r\n"):
		return text[1:], true
	}
	char, _, _, err := strconv.UnquoteChar(text, 0)
	return string(char), err == nil
}

// nameOf reads a name that may be written bare or quoted.
func nameOf(n *syntax.Node) string {
	if text, ok := literal(n); ok {
		return text
	}
	return n.Text()
}

// memberName is the name that a member is written with.
func memberName(member *syntax.Node) string { return nameOf(keyOf(member)) }

// lastPart is c in the expressions c and a.b.c.
func lastPart(n *syntax.Node) *syntax.Node {
	if n.Is("member_expression") {
		return n.Field("property")
	}
	return n
}
