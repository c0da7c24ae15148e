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

// unwrap drops what does not change a value: parentheses and TypeScript's assertions.
func unwrap(n *syntax.Node) *syntax.Node {
	for {
		switch {
		case n.Is("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"):
			n = n.Child(0)
		case n.Is("type_assertion"):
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

// keyOf is the part of an object's member that names it.
func keyOf(member *syntax.Node) *syntax.Node {
	switch {
	case member.Is("pair"):
		return member.Field("key")
	case member.Is("method_definition", "enum_assignment"):
		return member.Field("name")
	}
	return member
}

// valueOf is the expression that gives an object's member its value.
func valueOf(member *syntax.Node) *syntax.Node {
	if member.Is("pair", "enum_assignment") {
		return member.Field("value")
	}
	return member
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
