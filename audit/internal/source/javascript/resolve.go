package javascript

import (
	"path"
	"regexp"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// resolver finds the file that an import names.
type resolver struct {
	files  *workspace.Workspace
	exists map[string]bool
	// aliases and manifests are by folder, and packages gives the folder of each package's name.
	aliases   map[string][]alias
	manifests map[string]*manifest
	packages  map[string]string
}

func newResolver(files *workspace.Workspace) *resolver {
	return &resolver{files: files, exists: map[string]bool{}, aliases: map[string][]alias{}, manifests: map[string]*manifest{}}
}

// resolve gives the file of the workspace that a specifier in importer names, or "".
func (r *resolver) resolve(importer, specifier string) string {
	dir := path.Dir(importer)
	var targets []string
	switch {
	case isRelative(specifier):
		targets = []string{path.Join(dir, specifier)}
	case zodPackage.MatchString(specifier) || strings.HasPrefix(specifier, "node:"):
	default:
		targets = append(expand(r.aliasesIn(dir), specifier), r.packageTargets(specifier)...)
	}
	for _, target := range targets {
		for _, candidate := range candidates(target, workspace.IsTypeScript(importer)) {
			if r.isModule(candidate) {
				return candidate
			}
		}
	}
	return ""
}

func (r *resolver) isModule(name string) bool {
	exists, ok := r.exists[name]
	if !ok {
		exists = grammars[path.Ext(name)] != nil && !workspace.IsDependency(name) && r.files.IsFile(name)
		r.exists[name] = exists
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

var importedSpecifier = regexp.MustCompile(`^(?:from|import|require)[\s(]*["']([^"'\n]+)["']`)

// importsOf lists the files that file imports. It reads the text, since most files are never parsed.
func (r *resolver) importsOf(file *workspace.File) []string {
	const window = 512
	var names []string
	for _, keyword := range []string{"from", "import", "require"} {
		for rest := file.Text; ; rest = rest[len(keyword):] {
			at := strings.Index(rest, keyword)
			if at < 0 {
				break
			}
			rest = rest[at:]
			if found := importedSpecifier.FindStringSubmatch(rest[:min(window, len(rest))]); found != nil {
				if name := r.resolve(file.Path, found[1]); name != "" {
					names = append(names, name)
				}
			}
		}
	}
	return names
}
