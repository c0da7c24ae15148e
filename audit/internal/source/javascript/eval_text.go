package javascript

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// maxTextBytes bounds a string that is put together from parts.
const maxTextBytes = 4096

// pattern is a string, with a hole for each part that is not known.
type pattern string

const hole = match.Hole

func (p pattern) whole() bool { return !strings.Contains(string(p), hole) }

// weight counts the bytes that are known.
func (p pattern) weight() int { return len(p) - strings.Count(string(p), hole) }

// matches reports whether the holes can be filled to give text.
func (p pattern) matches(text string) bool { return match.Fits(string(p), text) }

func (e *evaluator) text(t term) pattern {
	text, _ := e.spell(e.eval(t))
	return text
}

// spell works out a string. It also gives the value of its last part, which is the one that tells
// a prefixed name from its siblings.
func (e *evaluator) spell(v value) (pattern, value) {
	switch n, c := v.node, asCall(v.node); {
	case v.key != nil:
		return pattern(v.key.name), v
	case n.Is("number"):
		return pattern(n.Text()), v
	case n.Is("string", "template_string"):
		return e.joined(v, n.Children)
	case n.Is("binary_expression") && n.Field("operator").Is("+"):
		return e.joined(v, []*syntax.Node{n.Field("left"), n.Field("right")})
	case c.arguments.Is("template_string"):
		return e.joined(v, c.arguments.Children)
	case c.name == "trim":
		return pattern(strings.TrimSpace(string(e.text(v.sub(c.receiver))))), v
	case c.name == "toLowerCase":
		return pattern(strings.ToLower(string(e.text(v.sub(c.receiver))))), v
	case c.name == "join":
		return e.joinedElements(v.sub(c.receiver), v.sub(c.argument(0))), v
	}
	return hole, v
}

func (e *evaluator) joined(whole value, parts []*syntax.Node) (pattern, value) {
	var text strings.Builder
	last := whole
	for _, part := range parts {
		piece, ok := stringPart(part)
		if last = whole; !ok {
			if part.Is("template_substitution") {
				part = part.Child(0)
			}
			spelled, inner := e.spell(e.eval(whole.sub(part)))
			if piece = string(spelled); inner.via != nil {
				last = inner
			}
		}
		if room := maxTextBytes - text.Len(); len(piece) > room {
			return pattern(text.String() + piece[:room] + hole), whole
		}
		text.WriteString(piece)
	}
	return pattern(text.String()), last
}

func (e *evaluator) joinedElements(array, separator term) pattern {
	items, complete := e.elements(e.eval(array))
	between := e.text(separator)
	var text pattern
	for i, item := range items {
		if len(text) > maxTextBytes {
			return text + hole
		}
		if i > 0 {
			text += between
		}
		piece, _ := e.spell(item(e))
		text += piece
	}
	if !complete {
		return hole
	}
	return text
}

// isText reports whether v is a string, however little of it is known.
func (e *evaluator) isText(v value) bool {
	text, _ := e.spell(v)
	return text != hole || v.node.Is("template_string")
}
