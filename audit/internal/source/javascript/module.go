package javascript

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"unsafe"

	jsgrammar "github.com/tree-sitter/tree-sitter-javascript/bindings/go"
	tsgrammar "github.com/tree-sitter/tree-sitter-typescript/bindings/go"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// maxParsedBytes bounds all the trees together, which take some 40 times the space of their text.
const maxParsedBytes = 12 << 20

var grammars = map[string]func() unsafe.Pointer{
	".ts": tsgrammar.LanguageTypescript, ".mts": tsgrammar.LanguageTypescript, ".cts": tsgrammar.LanguageTypescript,
	".tsx": tsgrammar.LanguageTSX,
	".js":  jsgrammar.Language, ".mjs": jsgrammar.Language, ".cjs": jsgrammar.Language, ".jsx": jsgrammar.Language,
}

// module is a parsed file.
type module struct {
	root    *syntax.Node
	scopes  scopes
	exports exports
	style   style
}

// loader finds and parses modules, each at most once.
type loader struct {
	files       *workspace.Workspace
	modules     map[string]*module
	exists      map[string]bool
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
	return &module{root: root, scopes: newScopes(root), exports: newExports(root), style: newStyle(root)}
}

func (l *loader) moduleOf(n *syntax.Node) *module { return l.modules[n.File.Path] }

// resolve gives the file that a relative specifier in importer names, or "".
func (l *loader) resolve(importer, specifier string) string {
	target := path.Join(path.Dir(importer), specifier)
	for _, candidate := range candidates(target, workspace.IsTypeScript(importer)) {
		if l.isModule(candidate) {
			return candidate
		}
	}
	return ""
}

func (l *loader) isModule(name string) bool {
	exists, ok := l.exists[name]
	if !ok {
		exists = grammars[path.Ext(name)] != nil && !workspace.IsDependency(name) && l.files.IsFile(name)
		l.exists[name] = exists
	}
	return exists
}

// candidates lists the files that target may mean, best first. TypeScript names a module by what
// it compiles to, so to TypeScript "./x.js" is x.ts even where an x.js lies beside it.
func candidates(target string, fromTypeScript bool) []string {
	extension := path.Ext(target)
	source := strings.TrimSuffix(target, extension) + strings.Replace(extension, "js", "ts", 1)
	names := []string{target, source, source + "x"}
	extensions := []string{".js", ".jsx", ".ts", ".tsx"}
	if fromTypeScript {
		names = []string{source, source + "x", target}
		extensions = []string{".ts", ".tsx", ".js", ".jsx"}
	}
	for _, stem := range []string{target, path.Join(target, "index")} {
		for _, extension := range extensions {
			names = append(names, stem+extension)
		}
	}
	return names
}

func isRelative(specifier string) bool { return strings.HasPrefix(specifier, ".") }

var relativeImport = regexp.MustCompile(`^(?:from|import|require)[\s(]*["'](\.[^"'\n]*)["']`)

// importsOf lists the files that file imports. It reads the text, since most files are never parsed.
func (l *loader) importsOf(file *workspace.File) []string {
	const window = 512
	var names []string
	for _, keyword := range []string{"from", "import", "require"} {
		for rest := file.Text; ; rest = rest[len(keyword):] {
			at := strings.Index(rest, keyword)
			if at < 0 {
				break
			}
			rest = rest[at:]
			if found := relativeImport.FindStringSubmatch(rest[:min(window, len(rest))]); found != nil {
				if name := l.resolve(file.Path, found[1]); name != "" {
					names = append(names, name)
				}
			}
		}
	}
	return names
}
