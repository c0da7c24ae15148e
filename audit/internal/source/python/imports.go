package python

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// importName spells a name from a module for use at n, with the import that this needs. It gives "" if it cannot.
func (ed editor) importName(n *syntax.Node, module, name string) (string, []match.Change) {
	bound := ed.lookup(name, value{node: n})
	top, _, _ := strings.Cut(module, ".")
	if strings.HasPrefix(bound.external, top) && lastPart(bound.external) == name && isAtRunTime(bound.node, n) {
		return name, nil
	}
	if spelled := lastPart(module); ed.holds(n, spelled, module) {
		return spelled + "." + name, nil
	}
	if bound.external == name {
		return name, ed.addImport(n, module, "from "+module+" import "+name)
	}
	spelled, imports := ed.importModule(n, module)
	if spelled == "" {
		return "", nil
	}
	return spelled + "." + name, imports
}

// importModule is importName for a whole module.
func (ed editor) importModule(n *syntax.Node, module string) (string, []match.Change) {
	if ed.holds(n, module, module) {
		return module, nil
	}
	top, _, _ := strings.Cut(module, ".")
	if ed.lookup(top, value{node: n}).external != top {
		return "", nil
	}
	return module, ed.addImport(n, module, "import "+module)
}

// holds reports whether an import has bound name to module by the time that n runs.
func (ed editor) holds(n *syntax.Node, name, module string) bool {
	bound := ed.lookup(name, value{node: n})
	return bound.external == module && isAtRunTime(bound.node, n)
}

// isAtRunTime reports whether an import surely runs before use, unlike one under TYPE_CHECKING.
func isAtRunTime(statement, use *syntax.Node) bool {
	return statement != nil && (statement.File != use.File || statement.Parent.Contains(use) && statement.End <= use.Start)
}

// addImport adds a line to the imports that open a file: the standard library's before them, any other after.
func (ed editor) addImport(n *syntax.Node, module, line string) []match.Change {
	root := ed.load(n.File.Path)
	var first, last *syntax.Node
	for i, statement := range root.Children {
		if i == 0 && docstring(root) != nil || statement.Is("future_import_statement") {
			continue
		}
		if first == nil {
			first = statement
		}
		if !statement.Is("import_statement", "import_from_statement") {
			break
		}
		last = statement
	}
	newline := n.File.Newline(first.Start)
	change := match.Change{Span: match.Span{File: n.File.Path, Start: first.Start, End: first.Start}, Text: line + newline, Slot: line, Order: -1, Import: true}
	if last != nil && module != "sys" && module != "typing" && lineEnd(last, last.End) < n.Start {
		change.Start, change.Text = lineEnd(last, last.End), newline+line
		change.End = change.Start
	}
	return []match.Change{change}
}
