package javascript

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

const (
	maxAliases = 1000
	maxExtends = 5
)

// alias maps the specifiers that fit a pattern, which may hold one "*", to a path.
type alias struct{ pattern, target string }

// expand lists the paths that a specifier may stand for.
func expand(aliases []alias, specifier string) []string {
	var targets []string
	for _, a := range aliases {
		prefix, suffix, starred := strings.Cut(a.pattern, "*")
		rest, starts := strings.CutPrefix(specifier, prefix)
		if middle, ends := strings.CutSuffix(rest, suffix); starts && ends && (starred || middle == "") {
			targets = append(targets, withSources(path.Clean(strings.Replace(a.target, "*", middle, 1)))...)
		}
	}
	return targets
}

var outputFolder = regexp.MustCompile(`(^|/)(dist|build|out|lib)(/(esm|cjs|src))?/`)

// withSources puts the likely sources of a built file before it.
func withSources(target string) []string {
	found := outputFolder.FindAllStringSubmatchIndex(target, -1)
	if found == nil || workspace.IsTypeScript(target) && !strings.HasSuffix(target, ".d.ts") {
		return []string{target}
	}
	last := found[len(found)-1]
	root, stem := target[:last[3]], target[last[1]:]
	if grammars[path.Ext(stem)] != nil {
		stem = strings.TrimSuffix(strings.TrimSuffix(stem, path.Ext(stem)), ".d")
	}
	if !workspace.IsBuildOutput(target) && path.Ext(target) == "" {
		return []string{target}
	}
	return []string{root + "src/" + stem, root + stem, target}
}

// aliasesOf reads a map such as tsconfig's paths or a manifest's exports, most specific first.
func aliasesOf(entries *jsontree.Value, dir string) []alias {
	var aliases []alias
	for _, entry := range entries.Members() {
		for _, target := range stringsIn(entry.Value) {
			aliases = append(aliases, alias{entry.Key, path.Join(dir, target)})
		}
	}
	slices.SortStableFunc(aliases, func(a, b alias) int { return cmp.Compare(len(b.pattern), len(a.pattern)) })
	return aliases[:min(len(aliases), maxAliases)]
}

func stringsIn(v *jsontree.Value) []string {
	if v.IsString() {
		return []string{v.Text()}
	}
	var all []string
	for _, item := range v.Items() {
		all = append(all, stringsIn(item)...)
	}
	for _, m := range v.Members() {
		all = append(all, stringsIn(m.Value)...)
	}
	return all
}

// aliasesIn gives the aliases that the files of a folder may use.
func (r *resolver) aliasesIn(dir string) []alias {
	aliases, ok := r.aliases[dir]
	if ok {
		return aliases
	}
	for _, name := range []string{"tsconfig.json", "jsconfig.json"} {
		aliases = append(aliases, r.compilerAliases(path.Join(dir, name), 0)...)
	}
	aliases = append(aliases, r.manifestIn(dir).imports...)
	if dir != "." {
		aliases = append(aliases, r.aliasesIn(path.Dir(dir))...)
	}
	r.aliases[dir] = aliases[:min(len(aliases), maxAliases)]
	return r.aliases[dir]
}

func (r *resolver) compilerAliases(name string, depth int) []alias {
	config, dir := r.readJSON(name), path.Dir(name)
	base := config.Get("compilerOptions", "baseUrl")
	aliases := aliasesOf(config.Get("compilerOptions", "paths"), path.Join(dir, base.Text()))
	if base.IsString() {
		aliases = append(aliases, alias{"*", path.Join(dir, base.Text(), "*")})
	}
	if parents := slices.DeleteFunc(stringsIn(config.Get("extends")), func(p string) bool { return !isRelative(p) }); len(parents) > 0 && depth < maxExtends {
		parent := strings.TrimSuffix(parents[len(parents)-1], ".json") + ".json"
		aliases = append(aliases, r.compilerAliases(path.Join(dir, parent), depth+1)...)
	}
	return aliases
}

// Both keep strings, in their first group, and drop what JSON does not allow.
var (
	jsonComment = regexp.MustCompile(`("(?:[^"\\]|\\.)*")|//[^\n]*|` + blockComment + `|^\x{feff}`)
	jsonComma   = regexp.MustCompile(`("(?:[^"\\]|\\.)*")|,(\s*[}\]])`)
)

// readJSON reads JSON with comments and trailing commas. It gives nil for anything else.
func (r *resolver) readJSON(name string) *jsontree.Value {
	file, err := r.files.Read(name)
	if err != nil {
		return nil
	}
	return jsontree.Lenient([]byte(jsonComma.ReplaceAllString(jsonComment.ReplaceAllString(file.Text, "$1"), "$1$2")))
}

// manifest is what a package.json says about modules.
type manifest struct {
	name             string
	imports, exports []alias
	// oldSDK is worked out when first needed.
	oldSDK *bool
}

func (r *resolver) manifestIn(dir string) *manifest {
	if m := r.manifests[dir]; m != nil {
		return m
	}
	json := r.readJSON(path.Join(dir, "package.json"))
	m := &manifest{name: json.Get("name").Text(), imports: aliasesOf(json.Get("imports"), dir), exports: aliasesOf(json.Get("exports"), dir)}
	for i, a := range m.exports {
		// A key that is no path is a condition on the main entry.
		if !isRelative(a.pattern) {
			m.exports[i].pattern = "."
		}
	}
	for _, entry := range []string{json.Get("exports").Text(), json.Get("module").Text(), json.Get("main").Text(), "src/index", "index"} {
		if entry != "" {
			m.exports = append(m.exports, alias{".", path.Join(dir, entry)})
		}
	}
	m.exports = append(m.exports, alias{"./*", path.Join(dir, "src/*")}, alias{"./*", path.Join(dir, "*")})
	r.manifests[dir] = m
	return m
}

var packageName = regexp.MustCompile(`^(@[^/]+/)?[^/]+`)

// packageTargets lists the paths that a specifier may stand for in a package of the workspace.
func (r *resolver) packageTargets(specifier string) []string {
	if r.packages == nil {
		r.findPackages()
	}
	name := packageName.FindString(specifier)
	dir, ok := r.packages[name]
	if !ok || sdkPackage.MatchString(name) {
		return nil
	}
	return expand(r.manifestIn(dir).exports, "."+specifier[len(name):])
}

func (r *resolver) findPackages() {
	r.packages = map[string]string{}
	for file := range r.files.Walk(".", workspace.IsForeign) {
		if path.Base(file) != "package.json" {
			continue
		}
		if name := r.manifestIn(path.Dir(file)).name; name != "" && r.packages[name] == "" {
			r.packages[name] = path.Dir(file)
		}
	}
}

// packageOf is the folder of the package that a file belongs to.
func (r *resolver) packageOf(file string) string {
	dir := path.Dir(file)
	for dir != "." && r.manifestIn(dir).name == "" {
		dir = path.Dir(dir)
	}
	return dir
}

var versionFiles = []string{"package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"}

// oldSDK finds version 1.22 or earlier of the SDK in a lockfile, or pinned in a manifest.
var oldSDK = regexp.MustCompile(`@modelcontextprotocol/sdk(?:@|": "|": \{\s*"version": "|@[^\n]*:\s+version:? "?)(?:0|1\.(?:1?\d|2[0-2]))\.\d+["':(\s]`)

// takesOnlyShapes reports whether the SDK that a file runs with is too old for z.object in registerTool.
func (r *resolver) takesOnlyShapes(file string) bool {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		m := r.manifestIn(dir)
		if m.oldSDK == nil {
			m.oldSDK = new(slices.ContainsFunc(versionFiles, func(name string) bool {
				lock, err := r.files.Read(path.Join(dir, name))
				return err == nil && oldSDK.MatchString(lock.Text)
			}))
		}
		if *m.oldSDK || dir == "." {
			return *m.oldSDK
		}
	}
}
