package javascript

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// rank orders the parts that are inserted into one declaration at one offset.
type rank int

const (
	rankFirst rank = iota
	rankComma
	rankMember
	// The annotations that a declaration gains come last, in the three orders of Enclose.
	rankOpening
	_
	rankClosing
	rankPadding
	ranks
)

// insertion adds text to a declaration at offset. Where several declarations end there, the
// innermost is served first.
func insertion(declared *syntax.Node, offset int, r rank, slot, text string) match.Change {
	order := int(r)
	for n := declared; n != nil; n = n.Parent {
		order -= int(ranks)
	}
	return match.Insert(declared.Span(), offset, order, slot, text)
}

// argumentAfter gives a call one more argument.
func argumentAfter(call, previous *syntax.Node, slot, text string) []match.Change {
	return []match.Change{insertion(call, previous.End, rankMember, slot, argumentLead(previous)+text)}
}

// argumentLead starts a new line if the previous argument has its own.
func argumentLead(previous *syntax.Node) string {
	if indent, ok := previous.File.Indentation(previous.Start); ok {
		return "," + previous.File.Newline(previous.End) + indent
	}
	return ", "
}

const blockComment = `/\*(?:[^*]|\*+[^*/])*\*+/`

var listSyntax = syntax.NewLists("//", blockComment)

// objectEnd says where and how an object takes another member.
type objectEnd struct {
	syntax.ListEnd
	style
	object *syntax.Node
	// preparation is needed once, however many members are added: a comma, or padding.
	preparation []match.Change
	// quotedKeys is set for an object whose keys all have quotes.
	quotedKeys bool
}

// key spells a key as the object's other keys are.
func (end objectEnd) key(name string) string {
	if end.quotedKeys {
		return end.quoted(name)
	}
	return name
}

func (end objectEnd) member(s locator.Setting) string {
	return end.key(s.Key) + ": " + s.Code(end.quoted)
}

func (e *evaluator) endOf(object *syntax.Node) objectEnd {
	end := objectEnd{object: object, style: e.styleOf(object)}
	last := object.Child(-1)
	if last == nil {
		end.Offset, end.Separator = object.Start+len("{"), ", "
		end.preparation = []match.Change{insertion(object, end.Offset, rankComma, "{ ", end.padding)}
		if object.Text() == "{}" {
			end.preparation = append(end.preparation, insertion(object, end.Offset, rankPadding, " }", end.padding))
		}
		return end
	}
	end.quotedKeys = !slices.ContainsFunc(object.Children, func(member *syntax.Node) bool { return !keyOf(member).Is("string") })
	if end.ListEnd = listSyntax.End(object, lastLineStart(object)); end.LacksComma {
		end.Tail, end.Separator = "", ","
		end.preparation = []match.Change{insertion(object, last.End, rankComma, ",", ",")}
	}
	return end
}

// lastLineStart is the last member that starts a line, or else the first member.
func lastLineStart(object *syntax.Node) *syntax.Node {
	for _, member := range slices.Backward(object.Children) {
		if _, ok := member.File.Indentation(member.Start); ok {
			return member
		}
	}
	return object.Child(0)
}

// enclose follows the insertion that opens a new object with its members and its closing brace.
func (end objectEnd) enclose(opening match.Change, settings []locator.Setting) []match.Change {
	entries := lists.Map(settings, func(s locator.Setting) match.Entry { return match.Entry{Key: s.Key, Code: end.member(s)} })
	return slices.Concat(end.preparation, opening.Enclose(entries, end.padding+"}"+end.Tail))
}

// add appends one member.
func (end objectEnd) add(s locator.Setting) []match.Change {
	return append(end.preparation, insertion(end.object, end.Offset, rankMember, s.Key, end.Lead+end.member(s)+end.Tail).Separated(end.Separator))
}

// addFirst puts a member after an object's name, or else before all its members. The member brings
// its own comma, so that it combines with whatever the object gains at its end.
func (end objectEnd) addFirst(s locator.Setting) []match.Change {
	object, text := end.object, end.member(s)+","
	offset, lead := object.Start+len("{"), end.padding
	if first := object.Child(0); first == nil {
		return append(end.preparation[1:], insertion(object, offset, rankFirst, s.Key, lead+text))
	} else if memberName(first) == "name" && len(object.Children) > 1 {
		offset, lead = listSyntax.AfterComma(first), " "
	}
	indent, ownLine := object.File.Indentation(lastLineStart(object).Start)
	if lineEnd, ok := listSyntax.LineEnd(object, offset); ok && ownLine {
		offset, lead = lineEnd, object.File.Newline(lineEnd)+indent
	} else if object.File.Text[offset] != ' ' {
		text += " "
	}
	return []match.Change{insertion(object, offset, rankFirst, s.Key, lead+text)}
}

// style is how a file is written, so that new text can look like the old.
type style struct {
	quote rune
	// padding stands inside the braces of a one-line object.
	padding  string
	minified bool
}

func newStyle(root *syntax.Node) style {
	s := style{quote: '"', padding: " ", minified: strings.Contains(path.Base(root.File.Path), ".min.")}
	var singleQuoted, unpadded int
	root.Walk(func(n *syntax.Node) {
		switch text := n.Text(); {
		case n.Is("string") && !n.Parent.Is("jsx_attribute"):
			singleQuoted += vote(strings.HasPrefix(text, "'"))
		case n.Is("object") && len(n.Children) > 0 && n.File.LineOf(n.Start) == n.File.LineOf(n.End-1):
			unpadded += vote(!strings.HasPrefix(text, "{ "))
		case n.Is("program", "statement_block") && crowded(n.Children):
			s.minified = true
		}
	})
	if singleQuoted > 0 {
		s.quote = '\''
	}
	if unpadded > 0 {
		s.padding = ""
	}
	return s
}

// vote is 1 for yes and -1 for no.
func vote(yes bool) int { return 2*locator.Count(yes) - 1 }

// crowded reports whether three statements in a row start on one long line. A long line alone
// proves nothing, since a description can make one.
func crowded(statements []*syntax.Node) bool {
	const longLine = 200
	for i := 2; i < len(statements); i++ {
		file := statements[i].File
		line := file.LineOf(statements[i].Start)
		if line == file.LineOf(statements[i-2].Start) && len(file.Lines(line, line)) > longLine {
			return true
		}
	}
	return false
}

// quoted writes text as a string literal. Whatever a reviewer could not see is escaped.
func (s style) quoted(text string) string {
	var out strings.Builder
	out.WriteRune(s.quote)
	for _, char := range text {
		switch {
		case char == s.quote || char == '\\':
			out.WriteString(`\` + string(char))
		case char == '\n':
			out.WriteString(`\n`)
		case unicode.IsPrint(char):
			out.WriteRune(char)
		default:
			for _, unit := range utf16.AppendRune(nil, char) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	out.WriteRune(s.quote)
	return out.String()
}
