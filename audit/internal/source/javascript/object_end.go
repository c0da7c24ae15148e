package javascript

import (
	"regexp"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

const blockComment = `/\*(?:[^*]|\*+[^*/])*\*+/`

var (
	trailingComma = regexp.MustCompile(`^(?:\s|//[^\n]*\n|` + blockComment + `)*,`)
	restOfLine    = regexp.MustCompile(`^((?:[ \t]|//[^\r\n]*|` + blockComment + `)*)\r?\n`)
)

// objectEnd says where and how an object takes another member.
type objectEnd struct {
	object *syntax.Node
	offset int
	// preparation is needed once, however many members are added: a comma, or padding.
	preparation []match.Change
	// lead and tail surround each new member, and separator stands between two of them.
	lead, tail, separator string
	// key spells a key as the object's other keys are.
	key func(name string) string
}

func endOf(object *syntax.Node, s style) objectEnd {
	end := objectEnd{object: object, key: func(name string) string { return name }}
	last := object.Child(-1)
	if last == nil {
		end.offset, end.separator = object.Start+len("{"), ", "
		end.preparation = []match.Change{ordered(insertion(object, end.offset, "{ ", s.padding), orderComma, "")}
		if object.Text() == "{}" {
			end.preparation = append(end.preparation, ordered(insertion(object, end.offset, " }", s.padding), orderClosing+1, ""))
		}
		return end
	}
	if !slices.ContainsFunc(object.Children, func(member *syntax.Node) bool { return !keyOf(member).Is("string") }) {
		end.key = s.quoted
	}

	text := object.File.Text[:object.End]
	comma := trailingComma.FindString(text[last.End:])
	rest := restOfLine.FindStringSubmatch(text[last.End+len(comma):])
	indent, ownLine := memberIndentation(object)
	if rest == nil || !ownLine {
		end.offset, end.lead = last.End, ", "
		return end
	}
	// The new line starts after the comments that belong to the last member.
	end.offset = last.End + len(comma) + len(rest[1])
	end.lead = object.File.Newline(end.offset) + indent
	if comma != "" {
		end.tail = ","
	} else {
		end.separator = ","
		end.preparation = []match.Change{ordered(insertion(object, last.End, ",", ","), orderComma, "")}
	}
	return end
}

// memberIndentation is that of the last member that starts a line.
func memberIndentation(object *syntax.Node) (string, bool) {
	for _, member := range slices.Backward(object.Children) {
		if indent, ok := indentation(member, member.Start); ok {
			return indent, true
		}
	}
	return "", false
}

// add appends one member.
func (end objectEnd) add(name, value string) []match.Change {
	member := insertion(end.object, end.offset, name, end.lead+end.key(name)+": "+value+end.tail)
	return append(slices.Clone(end.preparation), ordered(member, orderMember, end.separator))
}
