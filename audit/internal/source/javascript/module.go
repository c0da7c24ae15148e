package javascript

import (
	"fmt"
	"path"
	"unsafe"

	jsgrammar "github.com/tree-sitter/tree-sitter-javascript/bindings/go"
	tsgrammar "github.com/tree-sitter/tree-sitter-typescript/bindings/go"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
)

// maxParsedBytes bounds all the trees together, which take some 40 times the space of their text.
const maxParsedBytes = 12 << 20

var grammars = map[string]func() unsafe.Pointer{
	".ts": tsgrammar.LanguageTypescript, ".mts": tsgrammar.LanguageTypescript, ".cts": tsgrammar.LanguageTypescript,
	".tsx": tsgrammar.LanguageTSX,
	".js":  jsgrammar.Language, ".mjs": jsgrammar.Language, ".cjs": jsgrammar.Language, ".jsx": jsgrammar.Language,
	".json": jsgrammar.Language,
}

// isData reports whether a file is JSON, which is read where it is imported, and never edited.
func isData(name string) bool { return path.Ext(name) == ".json" }

// module is a parsed file.
type module struct {
	root    *syntax.Node
	scopes  scopes
	exports exports
	returns map[*syntax.Node][]*syntax.Node
	style   style
	// calls and pairs are by name, and are made when first needed.
	calls, pairs map[string][]*syntax.Node
}

// loader finds and parses modules, each at most once.
type loader struct {
	*resolver
	modules     map[string]*module
	parsedBytes int
	limitHit    string
}

// load gives nil for a file that cannot be read or parsed.
func (l *loader) load(name string) *module {
	m, ok := l.modules[name]
	if !ok {
		m = l.parse(name)
		l.modules[name] = m
	}
	return m
}

func (l *loader) parse(name string) *module {
	file, err := l.files.Read(name)
	if err != nil {
		return nil
	}
	if l.parsedBytes+len(file.Text) > maxParsedBytes {
		l.limitHit = fmt.Sprintf("more than %d MiB of code had to be parsed", maxParsedBytes>>20)
		return nil
	}
	l.parsedBytes += len(file.Text)
	root, err := syntax.Parse(file, grammars[path.Ext(name)]())
	if err != nil {
		return nil
	}
	return &module{root: root, scopes: newScopes(root), exports: newExports(root), returns: returnsIn(root), style: newStyle(root)}
}

func (l *loader) moduleOf(n *syntax.Node) *module { return l.modules[n.File.Path] }
