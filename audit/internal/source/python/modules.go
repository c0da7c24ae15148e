package python

import (
	"iter"
	"path"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/memo"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

const packageFile = "__init__.py"

// libraries are never looked for in the repository, which often has a folder named mcp of its own.
var libraries = []string{
	"mcp", "mcp_types", "fastmcp", "pydantic", "typing", "typing_extensions", "dataclasses", "enum", "functools",
	"collections", "copy", "textwrap", "inspect", "sys", "os", "json", "logging", "abc",
}

// loader parses files on demand, and finds the file behind an import.
type loader struct {
	syntax.Parser
	trees memo.Map[string, *syntax.Node]
	// byName holds the indexed modules, as paths with no ending, under their last element.
	byName   map[string][]string
	resolved memo.Map[importFrom, string]
	scopes   memo.Map[*syntax.Node, *scope]
	// singleQuoted is set for the files whose strings mostly have single quotes.
	singleQuoted memo.Map[*workspace.File, bool]
}

type importFrom struct{ dir, dotted string }

// register makes a file importable from anywhere, as an installed workspace package is.
func (l *loader) register(name string) {
	stem := strings.TrimSuffix(strings.TrimSuffix(name, "/"+packageFile), ".py")
	l.byName[path.Base(stem)] = append(l.byName[path.Base(stem)], stem)
}

// load gives the tree of a file, or nil if it cannot be had.
func (l *loader) load(name string) *syntax.Node {
	return l.trees.Get(name, func() *syntax.Node { return l.Parse(name, grammar.Language()) })
}

// resolve names the file of a module as the importer spells it, or gives "".
func (l *loader) resolve(importer *workspace.File, dotted string) string {
	dir := path.Dir(importer.Path)
	return l.resolved.Get(importFrom{dir, dotted}, func() string { return l.search(dir, dotted) })
}

func (l *loader) search(dir, dotted string) string {
	name := strings.TrimLeft(dotted, ".")
	relative := strings.ReplaceAll(name, ".", "/")
	if dots := len(dotted) - len(name); dots > 0 {
		return l.moduleAt(path.Join(dir, strings.Repeat("../", dots-1), relative))
	}
	top, below, _ := strings.Cut(relative, "/")
	if slices.Contains(libraries, top) {
		return ""
	}
	for _, root := range l.importRoots(dir) {
		if file := l.moduleAt(path.Join(root, relative)); file != "" {
			return file
		}
	}
	installed := lists.Filter(l.byName[path.Base(relative)], func(stem string) bool {
		root, ok := strings.CutSuffix(stem, "/"+relative)
		return ok && !l.Files.IsFile(path.Join(root, packageFile))
	})
	if len(installed) == 1 {
		return l.moduleAt(installed[0])
	}
	// The sources may be the inside of the package, whose own name is then not in any path.
	if below != "" && l.Files.IsFile(packageFile) {
		return l.moduleAt(below)
	}
	return ""
}

// importRoots lists the folders that may be on sys.path. A package is there only if a script in it is run.
func (l *loader) importRoots(dir string) []string {
	var roots, packages []string
	for folder := range ancestors(dir) {
		if l.Files.IsFile(path.Join(folder, packageFile)) {
			packages = append(packages, folder)
		} else {
			roots = append(roots, folder, path.Join(folder, "src"))
		}
	}
	return append(roots, packages...)
}

func (l *loader) moduleAt(stem string) string {
	return lists.Find([]string{path.Join(stem, packageFile), stem + ".py"}, l.Files.IsFile)
}

// project is the nearest folder above a file that has a manifest.
func (l *loader) project(name string) string {
	for folder := range ancestors(path.Dir(name)) {
		if l.Files.IsFile(path.Join(folder, "pyproject.toml")) || l.Files.IsFile(path.Join(folder, "setup.py")) {
			return folder
		}
	}
	return "."
}

// ancestors yields dir and each folder above it, up to ".".
func ancestors(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for folder := dir; yield(folder) && folder != "."; {
			folder = path.Dir(folder)
		}
	}
}

// submodule joins dotted names, of which the first may be only dots.
func submodule(dotted, name string) string {
	if strings.HasSuffix(dotted, ".") {
		return dotted + name
	}
	return dotted + "." + name
}
