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
	// quotedKeys is the style of an object whose keys all have quotes.
	quotedKeys *style
}

// key spells a key as the object's other keys are.
func (end objectEnd) key(name string) string {
	if end.quotedKeys != nil {
		return end.quotedKeys.quoted(name)
	}
	return name
}

func endOf(object *syntax.Node, s style) objectEnd {
	end := objectEnd{object: object}
	last := object.Child(-1)
	if last == nil {
		end.offset, end.separator = object.Start+len("{"), ", "
		end.preparation = []match.Change{insertion(object, end.offset, rankComma, "{ ", s.padding)}
		if object.Text() == "{}" {
			end.preparation = append(end.preparation, insertion(object, end.offset, rankPadding, " }", s.padding))
		}
		return end
	}
	if !slices.ContainsFunc(object.Children, func(member *syntax.Node) bool { return !keyOf(member).Is("string") }) {
		end.quotedKeys = &s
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
		end.preparation = []match.Change{insertion(object, last.End, rankComma, ",", ",")}
	}
	return end
}

// memberIndentation is that of the last member that starts a line.
func memberIndentation(object *syntax.Node) (string, bool) {
	for _, member := range slices.Backward(object.Children) {
		if indent, ok := member.File.Indentation(member.Start); ok {
			return indent, true
		}
	}
	return "", false
}

// add appends one member.
func (end objectEnd) add(name, value string) []match.Change {
	member := insertion(end.object, end.offset, rankMember, name, end.lead+end.key(name)+": "+value+end.tail)
	return append(slices.Clone(end.preparation), separated(member, end.separator))
}

// addFirst puts a member after an object's name, or else before all its members. The member brings
// its own comma, so that it combines with whatever the object gains at its end.
func addFirst(object *syntax.Node, s style, name, value string) []match.Change {
	end := endOf(object, s)
	text := end.key(name) + ": " + value + ","
	offset, lead := object.Start+len("{"), s.padding
	if first := object.Child(0); first == nil {
		return append(end.preparation[1:], insertion(object, offset, rankFirst, name, lead+text))
	} else if nameOf(keyOf(first)) == "name" && len(object.Children) > 1 {
		offset, lead = first.End+len(trailingComma.FindString(object.File.Text[first.End:object.End])), " "
	}
	indent, ownLine := memberIndentation(object)
	if rest := restOfLine.FindStringSubmatch(object.File.Text[offset:object.End]); rest != nil && ownLine {
		offset += len(rest[1])
		lead = object.File.Newline(offset) + indent
	} else if object.File.Text[offset] != ' ' {
		text += " "
	}
	return []match.Change{insertion(object, offset, rankFirst, name, lead+text)}
}
