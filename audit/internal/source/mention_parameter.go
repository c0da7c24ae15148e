package source

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// These patterns have one group, which is a name. Those that start with a string or a comment
// match it without the group, so as to step over it.
var (
	// inSignature is a parameter of a function, or a field of a struct.
	inSignature = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|//.*|(\w+)\s*(?:[,)]|[:=][^:]|$)`)
	// inSchema is a key of a schema, or the name given to a builder.
	inSchema = regexp.MustCompile(`(?m)^[ \t]*(?://|#[^\[]).*|^.*\brequired["']?\s*[:=].*|(?:["'(]:?|name: |^[ \t]*|\{ )([\w.-]+)(?:["')]|:|\r?$)`)

	rustArguments = regexp.MustCompile(`(?:Parameters<|#\[tool\(aggr\)\][^:]*:\s*)(?:\w+::)*(\w+)`)
)

// place is the line of the parameter that a finding is about, if a text search can tell it, and
// otherwise the line that names the item.
func (m *mentions) place(f audit.Finding, item *mention) match.Span {
	keys := jsontree.Keys(f.Pointer)
	if len(keys) < 3 || keys[0] != "inputSchema" || keys[1] != "properties" || parsedLanguage(item.span.File) {
		return item.span
	}
	file := m.files[slices.IndexFunc(m.files, func(file *workspace.File) bool { return file.Path == item.span.File })]
	within, pattern := item.signature, inSignature
	switch {
	case path.Ext(file.Path) == ".json":
		return parameterInJSON(file, item.span, keys[2])
	case within.File == "":
		within, pattern = m.untilNextItem(file, item), inSchema
	default:
		if arguments := rustArguments.FindStringSubmatch(file.Text[within.Start:within.End]); arguments != nil {
			if file, within = m.rustStruct(file, arguments[1]); file == nil {
				return item.span
			}
		}
	}
	text := file.Text[within.Start:within.End]
	for _, found := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if found[2] >= 0 && lettersOf(text[found[2]:found[3]]) == lettersOf(keys[2]) {
			return match.Span{File: file.Path, Start: within.Start + found[2], End: within.Start + found[3]}
		}
	}
	return item.span
}

// untilNextItem is the text from an item's name to that of the next.
func (m *mentions) untilNextItem(file *workspace.File, item *mention) match.Span {
	span := match.Span{File: file.Path, Start: item.span.End, End: min(len(file.Text), item.span.End+maxHeadBytes/4)}
	for _, other := range m.byName {
		if other.span.File == file.Path && other.span.Start > span.Start {
			span.End = min(span.End, other.span.Start)
		}
	}
	return span
}

// rustStruct finds the fields of a struct, in the given file or else in the only one that has it.
func (m *mentions) rustStruct(nearest *workspace.File, name string) (*workspace.File, match.Span) {
	heading := "struct " + name + " {"
	file := nearest
	if !strings.Contains(file.Text, heading) {
		if _, done := m.declaring[heading]; !done {
			m.declaring[heading] = slices.DeleteFunc(slices.Clone(m.files), func(f *workspace.File) bool { return !strings.Contains(f.Text, heading) })
		}
		if len(m.declaring[heading]) != 1 {
			return nil, match.Span{}
		}
		file = m.declaring[heading][0]
	}
	start := strings.Index(file.Text, heading) + len(heading) - 1
	return file, match.Span{File: file.Path, Start: start, End: afterBrackets(file.Text[:min(len(file.Text), start+maxHeadBytes)], start)}
}

// parameterInJSON looks in the object whose name or key is at item. Its keys may be in any order.
func parameterInJSON(file *workspace.File, item match.Span, parameter string) match.Span {
	window := max(0, item.Start-maxHeadBytes)
	text := file.Text[:min(len(file.Text), item.End+maxHeadBytes)]
	name := file.Text[item.Start:item.End]
	// Of the braces before the name, the nearest that closes after it is the item's.
	for open := item.Start; open > window; {
		if open = window + strings.LastIndexByte(text[window:open], '{'); open < window {
			break
		}
		end := afterBrackets(text, open)
		if end <= item.End {
			continue
		}
		object := jsontree.Lenient([]byte(text[open:end]))
		if keyed := object.Get(name); keyed.IsObject() {
			object = keyed
		}
		for _, key := range []string{"inputSchema", "input_schema", "parameters", "schema"} {
			if found := object.Get(key, "properties", parameter); found != nil {
				if start := strings.LastIndex(text[open:open+found.Offset()], `"`+parameter+`"`); start >= 0 {
					return match.Span{File: file.Path, Start: open + start + 1, End: open + start + 1 + len(parameter)}
				}
			}
		}
		break
	}
	return item
}
