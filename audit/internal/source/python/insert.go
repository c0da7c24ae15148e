package python

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// The order of insertions at one offset. What wraps an existing value closes before anything is added after it.
// The gaps are for Enclose.
const (
	orderWrap = iota
	_
	orderWrapEnd
	orderOpening
	orderEntry
	orderJoint
	orderGroup
	_
	_
	orderClosing
)

var listSyntax = syntax.NewLists("#", "")

// quoted writes text as a string literal in the style of n's file. Whatever a reviewer could not see is escaped.
func (l *loader) quoted(n *syntax.Node, text string) string {
	single := l.singleQuoted.Get(n.File, func() bool {
		votes := map[string]int{}
		for _, token := range l.load(n.File.Path).Find("string_end") {
			votes[token.Text()]++
		}
		return votes["'"] > votes[`"`]
	})
	literal := strconv.Quote(text) // Python has all of Go's escapes.
	if !single {
		return literal
	}
	return "'" + strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`).Replace(literal[1:len(literal)-1]) + "'"
}

func lineEnd(n *syntax.Node, offset int) int {
	_, after := n.File.LineAround(offset)
	return offset + len(after)
}

func replacement(n *syntax.Node, text string) []match.Change {
	return match.Replace(n.Span(), n.Span(), text)
}

// withImports adds to a fix the imports that it needs, if there is a fix.
func withImports(changes []match.Change, imports ...[]match.Change) []match.Change {
	if len(changes) == 0 {
		return nil
	}
	return append(changes, slices.Concat(imports...)...)
}

// listEnd says where and how a call or a dictionary takes another entry.
type listEnd struct {
	syntax.ListEnd
	site *syntax.Node
	// preparation is needed once, however many entries are added.
	preparation []match.Change
}

func endOf(r record) (listEnd, bool) {
	end, list := listEnd{site: r.site}, r.site
	if r.site.Is("call") {
		list = r.site.Field("arguments")
	}
	switch {
	case r.open || list == nil || list.Broken:
		return end, false
	case list.Is("attribute", "identifier") && list.Parent.Is("decorator"):
		end.Offset, end.Separator = list.End, ", "
		end.preparation = []match.Change{
			match.Insert(r.site.Span(), list.End, orderOpening, "(", "("),
			match.Insert(r.site.Span(), list.End, orderClosing, ")", ")"),
		}
		return end, true
	case !list.Is("argument_list", "dictionary"):
		return end, false
	case len(list.Children) == 0:
		end.Offset, end.Separator = list.Start+1, ", "
		return end, true
	}
	last := list.Child(-1)
	switch end.ListEnd = listSyntax.End(list, last); {
	case end.LacksComma && end.Commented:
		end.preparation = []match.Change{match.Insert(r.site.Span(), last.End, orderOpening, ",", ",")}
	case end.LacksComma:
		end.ListEnd = syntax.ListEnd{Offset: last.End, Lead: "," + end.Lead}
	}
	return end, true
}

func (end listEnd) insert(order int, slot, text string) match.Change {
	return match.Insert(end.site.Span(), end.Offset, order, slot, text).Separated(end.Separator)
}

// label is what stands before the value of a new entry.
func (e *evaluator) label(n *syntax.Node, key string, inDictionary bool) string {
	if inDictionary {
		return e.quoted(n, key) + ": "
	}
	return key + "="
}

// code writes the value of a setting for use at n.
func (e *evaluator) code(n *syntax.Node, s locator.Setting) string {
	switch {
	case s.IsText:
		return e.quoted(n, s.Text)
	case s.Flag:
		return "True"
	}
	return "False"
}

// entries writes settings as keys or as keywords.
func (e *evaluator) entries(n *syntax.Node, inDictionary bool, settings ...locator.Setting) []match.Entry {
	return lists.Map(settings, func(s locator.Setting) match.Entry {
		return match.Entry{Key: s.Key, Code: e.label(n, s.Key, inDictionary) + e.code(n, s)}
	})
}

// addEntry appends a keyword to a call, or a key to a dictionary.
func (e *evaluator) addEntry(r record, key, code string) []match.Change {
	end, ok := endOf(r)
	if !ok {
		return nil
	}
	text := end.Lead + e.label(r.site, key, r.site.Is("dictionary")) + code + end.Tail
	return append(end.preparation, end.insert(orderEntry, key, text), end.insert(orderJoint, "entries", ""))
}

// addGroup appends an entry whose parts several fixes may supply. It follows all plain entries. Each
// of the two sorts brings an empty joint, so that a separator appears only if both are there.
func (e *evaluator) addGroup(r record, key, opening, closing string, parts []match.Entry) []match.Change {
	end, ok := endOf(r)
	if !ok {
		return nil
	}
	opening = end.Lead + e.label(r.site, key, r.site.Is("dictionary")) + opening
	group := match.Insert(r.site.Span(), end.Offset, orderGroup, key+" opens", opening).Enclose(parts, closing+end.Tail)
	return slices.Concat(end.preparation, []match.Change{end.insert(orderJoint, "group", "")}, group)
}

// override lays entries over a value that is written elsewhere, and that others may use.
func override(n *syntax.Node, opening, middle, closing string, parts []match.Entry) []match.Change {
	if !n.Is("identifier", "attribute", "subscript", "call") {
		return nil
	}
	entries := match.Insert(n.Span(), n.End, orderWrap, "override", middle).Enclose(parts, closing)
	return append([]match.Change{match.Insert(n.Span(), n.Start, orderWrap, "override opens", opening)}, entries...)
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
		return []match.Change{match.Insert(definition.Span(), lineEnd(doc, doc.End), orderClosing, slot, newline+newline+indent+code)}
	}
	header := definition.Child(-2)
	offset := header.End + strings.IndexByte(first.File.Text[header.End:first.Start], ':')
	return []match.Change{match.Insert(definition.Span(), lineEnd(first, offset), orderClosing, slot, newline+indent+code)}
}

// importName spells a name from a module for use at n, with the import that this needs. It gives "" if it cannot.
func (e *evaluator) importName(n *syntax.Node, module, name string) (string, []match.Change) {
	bound := e.lookup(name, value{node: n})
	top, _, _ := strings.Cut(module, ".")
	if strings.HasPrefix(bound.external, top) && lastPart(bound.external) == name && isAtRunTime(bound.node, n) {
		return name, nil
	}
	if spelled := lastPart(module); e.holds(n, spelled, module) {
		return spelled + "." + name, nil
	}
	if bound.external == name {
		return name, e.addImport(n, module, "from "+module+" import "+name)
	}
	spelled, imports := e.importModule(n, module)
	if spelled == "" {
		return "", nil
	}
	return spelled + "." + name, imports
}

// importModule is importName for a whole module.
func (e *evaluator) importModule(n *syntax.Node, module string) (string, []match.Change) {
	if e.holds(n, module, module) {
		return module, nil
	}
	top, _, _ := strings.Cut(module, ".")
	if e.lookup(top, value{node: n}).external != top {
		return "", nil
	}
	return module, e.addImport(n, module, "import "+module)
}

// holds reports whether an import has bound name to module by the time that n runs.
func (e *evaluator) holds(n *syntax.Node, name, module string) bool {
	bound := e.lookup(name, value{node: n})
	return bound.external == module && isAtRunTime(bound.node, n)
}

// isAtRunTime reports whether an import surely runs before use, unlike one under TYPE_CHECKING.
func isAtRunTime(statement, use *syntax.Node) bool {
	return statement != nil && (statement.File != use.File || statement.Parent.Contains(use) && statement.End <= use.Start)
}

// addImport adds a line to the imports that open a file: the standard library's before them, any other after.
func (e *evaluator) addImport(n *syntax.Node, module, line string) []match.Change {
	root := e.load(n.File.Path)
	var first, last *syntax.Node
	for i, statement := range root.Children {
		if i == 0 && docstring(root) != nil || statement.Is("future_import_statement") {
			continue
		}
		first = cmp.Or(first, statement)
		if !statement.Is("import_statement", "import_from_statement") {
			break
		}
		last = statement
	}
	newline := n.File.Newline(first.Start)
	offset, text := first.Start, line+newline
	if last != nil && module != "sys" && module != "typing" && lineEnd(last, last.End) < n.Start {
		offset, text = lineEnd(last, last.End), newline+line
	}
	return []match.Change{{Span: match.Span{File: n.File.Path, Start: offset, End: offset}, Text: text, Slot: line, Order: -1, Import: true}}
}
