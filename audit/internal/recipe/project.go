package recipe

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/internal/files"
)

const maxSourceBytes = 4 << 20

// ecosystem says how to tell that a project is an MCP server and not just a client of one.
type ecosystem struct {
	language   string
	manifests  []string
	extensions []string
	// sdk matches a manifest that depends on an SDK, and serves a source that builds a server with it.
	sdk, serves *regexp.Regexp
}

var ecosystems = []*ecosystem{
	{
		language: "Node.js", manifests: []string{npmManifest},
		extensions: []string{".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx"},
		sdk:        regexp.MustCompile(`"(@modelcontextprotocol/(sdk|server)|fastmcp|mcp-framework)"\s*:`),
		serves:     regexp.MustCompile(`["'](@modelcontextprotocol/(sdk/)?server(/[^"']*)?|fastmcp|mcp-framework)["']|\bStdioServerTransport\b`),
	},
	{
		language: "Python", manifests: []string{"pyproject.toml", "requirements.txt"}, extensions: []string{".py"},
		sdk:    regexp.MustCompile(`(?m)(^|["'])(fast)?mcp\b`),
		serves: regexp.MustCompile(`(?m)^\s*(from|import) mcp\.server\b|\bFastMCP\(`),
	},
	{
		language: "Go", manifests: []string{"go.mod"}, extensions: []string{".go"},
		sdk:    regexp.MustCompile(`modelcontextprotocol/go-sdk|mark3labs/mcp-go`),
		serves: regexp.MustCompile(`\bmcp\.NewServer\(|\.NewMCPServer\(`),
	},
}

// project is a folder with a package manifest.
type project struct {
	dir       string
	manifest  string
	ecosystem *ecosystem
	// sources are the files in the project's language, less tests and those of nested projects.
	sources []string
}

func (p *project) manifestPath() string { return path.Join(p.dir, p.manifest) }

var (
	notProduct = regexp.MustCompile(`^(\..+|node_modules|vendor|venv|(examples?|samples?|tests?|__tests__|testdata|e2e|(__)?fixtures(__)?))$`)
	testFile   = regexp.MustCompile(`(\.(test|spec)\.\w+|_test\.(go|py))$|^test_.*\.py$`)
)

func findProjects(root *os.Root) ([]*project, error) {
	var projects []*project
	var visit func(dir string, owners map[*ecosystem]*project) error
	visit = func(dir string, outer map[*ecosystem]*project) error {
		entries, err := fs.ReadDir(root.FS(), dir)
		if err != nil {
			return err
		}
		owners := map[*ecosystem]*project{}
		for _, eco := range ecosystems {
			owners[eco] = outer[eco]
			if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Type().IsRegular() && slices.Contains(eco.manifests, e.Name()) }); i >= 0 {
				owners[eco] = &project{dir: dir, manifest: entries[i].Name(), ecosystem: eco}
				projects = append(projects, owners[eco])
			}
		}
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if entry.IsDir() && !notProduct.MatchString(entry.Name()) {
				if err := visit(name, owners); err != nil {
					return err
				}
			}
			for eco, owner := range owners {
				if owner != nil && entry.Type().IsRegular() && slices.Contains(eco.extensions, path.Ext(name)) && !testFile.MatchString(entry.Name()) {
					owner.sources = append(owner.sources, name)
				}
			}
		}
		return nil
	}
	err := visit(".", nil)
	return projects, err
}

func (p *project) isServer(root *os.Root) bool {
	holds := func(pattern *regexp.Regexp, name string) bool {
		content, err := files.Read(root, name, maxSourceBytes)
		return err == nil && pattern.Match(content)
	}
	return holds(p.ecosystem.sdk, p.manifestPath()) &&
		slices.ContainsFunc(p.sources, func(name string) bool { return holds(p.ecosystem.serves, name) })
}

func (p *project) server(root *os.Root) Server {
	if p.manifest == npmManifest {
		return p.npmServer(root)
	}
	return Server{
		Name: folderName(p.dir), Recipe: audit.Recipe{Path: p.dir}, Anchors: []string{p.manifestPath()},
		Unsupported: fmt.Sprintf("This is a %s server, and only npm projects are built without a recipe. Give its `install`, `build` and `start` commands under `servers` in `%s`.",
			p.ecosystem.language, config.Path),
	}
}

func (p *project) hasTypeScript() bool {
	return slices.ContainsFunc(p.sources, func(name string) bool {
		return strings.Contains(path.Ext(name), "ts") && !strings.Contains(path.Base(name), ".d.")
	})
}
