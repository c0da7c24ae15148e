package javascript

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// maxTextBytes bounds a string that is put together from parts.
const maxTextBytes = 4096

func (e *evaluator) text(t term) match.Pattern {
	text, _ := e.textOf(e.eval(t))
	return text
}

// textOf works out a string. It also gives the value of its last part, which is the one that tells
// a prefixed name from its siblings.
func (e *evaluator) textOf(v value) (match.Pattern, value) {
	switch n, c := v.node, asCall(v.node); {
	case v.key != nil:
		return match.Pattern(v.key.name), v
	case n.Is("number"):
		return match.Pattern(n.Text()), v
	case n.Is("string", "template_string"):
		return e.joined(v, n.Children)
	case n.Is("binary_expression") && n.Field("operator").Is("+"):
		return e.joined(v, []*syntax.Node{n.Field("left"), n.Field("right")})
	case c.arguments.Is("template_string"):
		return e.joined(v, c.arguments.Children)
	case c.name == "trim":
		return match.Pattern(strings.TrimSpace(string(e.text(v.sub(c.receiver))))), v
	case c.name == "toLowerCase":
		return match.Pattern(strings.ToLower(string(e.text(v.sub(c.receiver))))), v
	case c.name == "join":
		return e.joinedElements(v.sub(c.receiver), v.sub(c.argument(0))), v
	}
	return match.Hole, v
}

func (e *evaluator) joined(whole value, parts []*syntax.Node) (match.Pattern, value) {
	var text strings.Builder
	last := whole
	for _, part := range parts {
		piece, ok := stringPart(part)
		if last = whole; !ok {
			if part.Is("template_substitution") {
				part = part.Child(0)
			}
			spelled, inner := e.textOf(e.eval(whole.sub(part)))
			if piece = string(spelled); inner.via != nil {
				last = inner
			}
		}
		if room := maxTextBytes - text.Len(); len(piece) > room {
			return match.Pattern(text.String() + piece[:room] + match.Hole), whole
		}
		text.WriteString(piece)
	}
	return match.Pattern(text.String()), last
}

func (e *evaluator) joinedElements(array, separator term) match.Pattern {
	items, complete := e.elements(e.eval(array))
	between := e.text(separator)
	var text match.Pattern
	for i, item := range items {
		if len(text) > maxTextBytes {
			return text + match.Hole
		}
		if i > 0 {
			text += between
		}
		piece, _ := e.textOf(item(e))
		text += piece
	}
	if !complete {
		return match.Hole
	}
	return text
}

// isText reports whether v is a string, however little of it is known.
func (e *evaluator) isText(v value) bool {
	text, _ := e.textOf(v)
	return text != match.Hole || v.node.Is("template_string")
}
