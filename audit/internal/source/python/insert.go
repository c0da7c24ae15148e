package python

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// The order of insertions at one offset. What wraps an existing value closes before anything is added after it.
const (
	orderWrap = iota
	orderWrapped
	orderWrapEnd
	orderOpening
	orderEntry
	orderJoint
	orderGroup
	orderGrouped
	orderGroupEnd
	orderClosing
)

var (
	trailingComma = regexp.MustCompile(`^(?:\s|#[^\n]*\n)*,`)
	restOfLine    = regexp.MustCompile(`^([ \t]*(?:#[^\r\n]*)?)\r?\n`)
)

// style is how a file is written, so that new text can look like the old.
type style struct{ singleQuotes bool }

// quoted writes text as a string literal in the style of n's file. Whatever a reviewer could not see is escaped.
func (ed editor) quoted(n *syntax.Node, text string) string {
	s, ok := ed.styles[n.File]
	if !ok {
		votes := map[string]int{}
		ed.load(n.File.Path).Walk(func(token *syntax.Node) {
			if token.Is("string_end") {
				votes[token.Text()]++
			}
		})
		s = style{singleQuotes: votes["'"] > votes[`"`]}
		ed.styles[n.File] = s
	}
	literal := strconv.Quote(text) // Python has all of Go's escapes.
	if !s.singleQuotes {
		return literal
	}
	return "'" + strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(literal[1:len(literal)-1]) + "'"
}

func lineEnd(n *syntax.Node, offset int) int {
	_, after := n.File.LineAround(offset)
	return offset + len(after)
}

// insertion adds text to a declaration at offset.
func insertion(declared *syntax.Node, offset, order int, slot, text string) match.Change {
	return match.Change{
		Span: match.Span{File: declared.File.Path, Start: offset, End: offset},
		Text: text, Slot: slot, Order: order, Declaration: declared.Span(),
	}
}

func replacement(n *syntax.Node, text string) []match.Change {
	return []match.Change{{Span: n.Span(), Text: text, Declaration: n.Span()}}
}

// together adds to a fix the imports that it needs, if there is a fix.
func together(changes []match.Change, imports ...[]match.Change) []match.Change {
	if len(changes) == 0 {
		return nil
	}
	return append(changes, slices.Concat(imports...)...)
}

// ending says where and how a call or a dictionary takes another entry.
type ending struct {
	site   *syntax.Node
	offset int
	// preparation is needed once, however many entries are added.
	preparation []match.Change
	// lead and tail surround each new entry, and separator stands between two of them.
	lead, tail, separator string
}

func endOf(r record) (ending, bool) {
	end, list := ending{site: r.site}, r.site
	if r.site.Is("call") {
		list = r.site.Field("arguments")
	}
	switch {
	case r.open || list == nil || list.Broken:
		return end, false
	case list.Is("attribute", "identifier") && list.Parent.Is("decorator"):
		end.offset, end.separator = list.End, ", "
		end.preparation = []match.Change{insertion(r.site, list.End, orderOpening, "(", "("), insertion(r.site, list.End, orderClosing, ")", ")")}
		return end, true
	case !list.Is("argument_list", "dictionary"):
		return end, false
	case len(list.Children) == 0:
		end.offset, end.separator = list.Start+1, ", "
		return end, true
	}
	last, text := list.Child(-1), list.File.Text[:list.End]
	comma := trailingComma.FindString(text[last.End:])
	rest := restOfLine.FindStringSubmatch(text[last.End+len(comma):])
	indent, ownLine := last.File.Indentation(last.Start)
	newline := list.File.Newline(last.End) + indent
	switch {
	case rest == nil || !ownLine:
		end.offset, end.lead = last.End, ", "
	case comma == "" && !strings.Contains(rest[1], "#"):
		end.offset, end.lead = last.End, ","+newline
	default:
		end.offset, end.lead, end.tail = last.End+len(comma)+len(rest[1]), newline, ","
		if comma == "" {
			end.preparation = []match.Change{insertion(r.site, last.End, orderOpening, ",", ",")}
		}
	}
	return end, true
}

func (end ending) part(order int, slot, text, separator string) match.Change {
	change := insertion(end.site, end.offset, order, slot, text)
	change.Separator = separator
	return change
}

// label is what stands before the value of a new entry.
func (ed editor) label(site *syntax.Node, key string) string {
	if site.Is("dictionary") {
		return ed.quoted(site, key) + ": "
	}
	return key + "="
}

// addEntry appends a keyword to a call, or a key to a dictionary.
func (ed editor) addEntry(r record, key, code string) []match.Change {
	end, ok := endOf(r)
	if !ok {
		return nil
	}
	return append(end.preparation,
		end.part(orderEntry, key, end.lead+ed.label(r.site, key)+code+end.tail, end.separator),
		end.part(orderJoint, "entries", "", end.separator))
}

// addGroup appends an entry whose parts several fixes may supply. It follows all plain entries. Each
// of the two sorts brings an empty joint, so that a separator appears only if both are there.
func (ed editor) addGroup(r record, key, opening, closing string, parts []part) []match.Change {
	end, ok := endOf(r)
	if !ok {
		return nil
	}
	changes := slices.Concat(end.preparation, []match.Change{
		end.part(orderJoint, "group", "", end.separator),
		end.part(orderGroup, key+" opens", end.lead+ed.label(r.site, key)+opening, ""),
		end.part(orderGroupEnd, key+" closes", closing+end.tail, ""),
	})
	for _, p := range parts {
		changes = append(changes, end.part(orderGrouped, key+"."+p.slot, p.code, ", "))
	}
	return changes
}

type part struct{ slot, code string }

// override lays entries over a value that is written elsewhere, and that others may use.
func override(n *syntax.Node, opening, middle, closing string, parts []part) []match.Change {
	if !n.Is("identifier", "attribute", "subscript", "call") {
		return nil
	}
	changes := []match.Change{
		insertion(n, n.Start, orderWrap, "override opens", opening),
		insertion(n, n.End, orderWrap, "override", middle),
		insertion(n, n.End, orderWrapEnd, "override closes", closing),
	}
	for _, p := range parts {
		change := insertion(n, n.End, orderWrapped, "override."+p.slot, p.code)
		change.Separator = ", "
		changes = append(changes, change)
	}
	return changes
}

// prependStatement puts a line at the top of a class or function, below its docstring.
func prependStatement(definition *syntax.Node, slot, code string) []match.Change {
	first := definition.Field("body").Child(0)
	if first == nil || definition.Broken {
		return nil
	}
	indent, ownLine := first.File.Indentation(first.Start)
	if !ownLine {
		return nil
	}
	newline := first.File.Newline(first.Start)
	if doc := docstring(definition); doc != nil {
		return []match.Change{insertion(definition, lineEnd(doc, doc.End), orderClosing, slot, newline+newline+indent+code)}
	}
	header := definition.Child(-2)
	offset := header.End + strings.IndexByte(first.File.Text[header.End:first.Start], ':')
	return []match.Change{insertion(definition, lineEnd(first, offset), orderClosing, slot, newline+indent+code)}
}
