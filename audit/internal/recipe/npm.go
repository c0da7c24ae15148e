package recipe

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/internal/files"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
)

const npmManifest = "package.json"

func readManifest(root *os.Root, dir string) *jsontree.Value {
	content, _ := files.Read(root, path.Join(dir, npmManifest), maxSourceBytes)
	content, _ = text.Decode(content)
	return jsontree.Lenient(content) // npm explains an unreadable manifest, in the install's log.
}

func (p *project) npmServer(root *os.Root) Server {
	manifest := readManifest(root, p.dir)
	name := cmp.Or(manifest.Get("name").Text(), folderName(p.dir))
	server := Server{Name: path.Base(name), Recipe: audit.Recipe{Path: p.dir, Install: npmInstall(root, p.dir)}}

	entry := binEntry(manifest.Get("bin"), server.Name)
	if entry == "" && !manifest.Get("scripts", "start").HasText() {
		entry = manifest.Get("main").Text()
		for _, usual := range []string{"index.js", "server.js", "index.mjs", "server.mjs"} {
			if entry == "" && files.Exists(root, path.Join(p.dir, usual)) {
				entry = usual
			}
		}
	}
	switch {
	case entry != "":
		server.Recipe.Start = "node " + shellPath(entry)
		server.Anchors = []string{path.Join(p.dir, entry)}
	case manifest.Get("scripts", "start").HasText():
		server.Recipe.Start = "npm start --silent" // Otherwise npm prints the script on stdout.
	default:
		server.Unsupported = fmt.Sprintf("Its `package.json` is not JSON, or has no `bin`, `scripts.start` or `main` to start it by. Mend that, or give a `start` command under `servers` in `%s`.", config.Path)
	}
	server.Anchors = append(server.Anchors, p.manifestPath())

	// An unpacked npm package keeps its build script, but has the output and none of the input.
	build := manifest.Get("scripts", "build").Text()
	unpacked := entry != "" && files.Exists(root, path.Join(p.dir, entry)) && !p.hasTypeScript() &&
		compilesTypeScript.MatchString(build) && !files.Exists(root, path.Join(p.dir, "tsconfig.json"))
	if build != "" && !unpacked {
		server.Recipe.Build = "npm run build"
	}
	return server
}

var compilesTypeScript = regexp.MustCompile(`\b(tsc|tsup|tsdown)\b`)

// npmInstall leaves the project's own `prepare` out, since it would run the build with the
// registries in reach. npm rebuild then runs the install scripts that dependencies need.
func npmInstall(root *os.Root, dir string) string {
	locked := func(dir string) bool {
		return files.Exists(root, path.Join(dir, "package-lock.json")) || files.Exists(root, path.Join(dir, "npm-shrinkwrap.json"))
	}
	home, flags := dir, ""
	for above := dir; above != "." && !locked(dir); {
		if above = path.Dir(above); isWorkspace(readManifest(root, above), strings.TrimPrefix(dir, above+"/")) {
			home, flags = above, " --include-workspace-root"
			break
		}
	}
	verb := "install"
	if locked(home) {
		verb = "ci"
	}
	install := "npm " + verb + flags + " --ignore-scripts"
	if flags != "" {
		return install // npm rebuild would run a workspace's `prepare`.
	}
	return install + " && npm rebuild"
}

func isWorkspace(manifest *jsontree.Value, dir string) bool {
	patterns := slices.Concat(manifest.Get("workspaces").Items(), manifest.Get("workspaces", "packages").Items())
	return slices.ContainsFunc(patterns, func(pattern *jsontree.Value) bool {
		clean := path.Clean(pattern.Text())
		prefix, _, deep := strings.Cut(clean, "**")
		matched, _ := path.Match(clean, dir)
		return matched || deep && strings.HasPrefix(dir, prefix)
	})
}

// binEntry picks, of several executables, the one named like the package, else one named for MCP.
func binEntry(bin *jsontree.Value, packageName string) string {
	if len(bin.Members()) == 0 {
		return bin.Text()
	}
	rank := func(m jsontree.Member) int {
		switch {
		case m.Key == packageName:
			return 0
		case strings.Contains(m.Key, "mcp"):
			return 1
		}
		return 2
	}
	return slices.MinFunc(bin.Members(), func(a, b jsontree.Member) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(len(a.Key), len(b.Key)))
	}).Value.Text()
}

var plainPath = regexp.MustCompile(`^[\w.][\w./@+-]*$`)

func shellPath(name string) string {
	if name = path.Clean(name); plainPath.MatchString(name) {
		return name
	}
	return "'./" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
