package golang

import (
	"go/ast"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// qualified is how a file refers to a name in a package. It adds the import if need be.
func (e *editor) qualified(f *file, importPath, name string) string {
	if f.syntax == nil {
		e.failed = true
		return name
	}
	local := f.importName(importPath)
	switch local {
	case ".":
		return name
	case "":
		local = path.Base(importPath)
		e.failed = e.failed || f.imports[local] != "" || e.index.machine.loader.lookup(f.pkg, local) != nil
		e.addImport(f, importPath)
	}
	e.failed = e.failed || e.home.file == f && shadows(e.home, local)
	return local + "." + name
}

// shadows reports whether the function around a site has a variable of a name in scope there.
func shadows(at site, name string) bool {
	named := func(expr ast.Expr) bool { ident, ok := expr.(*ast.Ident); return ok && ident.Name == name }
	found := false
	ast.Inspect(at.owner().node, func(node ast.Node) bool {
		if node == nil || node.Pos() > at.node.Pos() {
			return false
		}
		switch node := node.(type) {
		case *ast.BlockStmt, *ast.FuncLit:
			return at.with(node).contains(at)
		case *ast.AssignStmt:
			found = found || node.End() < at.node.Pos() && slices.ContainsFunc(node.Lhs, named)
		case *ast.ValueSpec:
			found = found || node.End() < at.node.Pos() && slices.ContainsFunc(node.Names, func(n *ast.Ident) bool { return named(n) })
		case *ast.FuncType:
			found = found || slices.ContainsFunc(parameters(node.Params), func(p parameter) bool { return p.name == name })
		}
		return true
	})
	return found
}

// addImport puts an import where gofmt would sort it, among those of its kind.
func (e *editor) addImport(f *file, importPath string) {
	isStandard := func(p string) bool { first, _, _ := strings.Cut(p, "/"); return !strings.Contains(first, ".") }
	var neighbour *ast.ImportSpec
	before := false
	for _, spec := range f.syntax.Imports {
		_, other := importOf(spec)
		if isStandard(other) == isStandard(importPath) && (neighbour == nil || other < importPath && !before) {
			neighbour, before = spec, other > importPath
		}
	}
	if neighbour == nil && len(f.syntax.Imports) > 0 {
		neighbour = f.syntax.Imports[len(f.syntax.Imports)-1]
		_, other := importOf(neighbour)
		before = other > importPath
	}
	line := strconv.Quote(importPath)
	var at int
	switch {
	case neighbour == nil:
		at = f.LineStart(f.LineOf(offset(f.syntax.Name.End())) + 1)
		line = f.Newline(at) + "import " + line
	case !f.startsLine(offset(neighbour.Pos())):
		at = f.LineStart(f.LineOf(site{f, neighbour}.owner().end()) + 1)
		line = "import " + line
	case before:
		at, line = f.LineStart(f.LineOf(offset(neighbour.Pos()))), "\t"+line
	default:
		at, line = f.LineStart(f.LineOf(offset(neighbour.Pos()))+1), "\t"+line
	}
	change := match.Change{Span: match.Span{File: f.Path, Start: at, End: at}, Text: line + f.Newline(at), Slot: importPath, Import: true}
	if !slices.Contains(e.changes, change) {
		e.changes = append(e.changes, change)
	}
}
