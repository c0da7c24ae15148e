package recipe

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/internal/files"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lazy"
)

// imageEcosystems are the languages whose servers are built by their Dockerfile.
var imageEcosystems = []*ecosystem{
	{
		language: "Rust", manifests: []string{"Cargo.toml"}, extensions: []string{".rs"},
		sdk:    regexp.MustCompile(`\b(rmcp|rust-mcp-sdk|mcp[-_]server|mcp[-_]core|mcp[-_]sdk)\b`),
		serves: regexp.MustCompile(`\bServerHandler(Core)?\s+for\b|#\[tool_(handler|router)\b|\bRouterService\b`),
	},
	{
		language: "C#", manifests: []string{"*.csproj"}, extensions: []string{".cs"},
		sdk:    regexp.MustCompile(`"ModelContextProtocol[."]`),
		serves: regexp.MustCompile(`\.AddMcpServer\b|\bMcpServer(Factory)?\.Create\(|\bStdioServerTransport\b`),
	},
	{
		language: "Java or Kotlin", manifests: []string{"pom.xml", "build.gradle.kts", "build.gradle"}, extensions: []string{".java", ".kt"},
		sdk:    regexp.MustCompile(`io\.modelcontextprotocol|mcp-server|libs\.[\w.]*mcp`),
		serves: regexp.MustCompile(`\bimport (io\.modelcontextprotocol\.(kotlin\.sdk\.)?server|io\.quarkiverse\.mcp\.server)\b|@(Mcp)?Tool\b`),
	},
	{
		language: "Ruby", manifests: []string{"*.gemspec", "Gemfile"}, extensions: []string{".rb", ".ru", ""},
		sdk:    regexp.MustCompile(`["'](mcp|fast-mcp|mcp-rb)["']`),
		serves: regexp.MustCompile(`\b(MCP|FastMcp)::Server\b|\bFastMcp\.(mount|rack)`),
	},
	{
		language: "PHP", manifests: []string{"composer.json"}, extensions: []string{".php", ""},
		sdk:    regexp.MustCompile(`"(mcp/sdk|php-mcp/(server|laravel)|laravel/mcp|logiscape/mcp-sdk-php|symfony/mcp-bundle)"`),
		serves: regexp.MustCompile(`\b(Php)?Mcp\\(Server|Capability)\b`),
	},
}

func (p *project) imageRole() role {
	switch {
	case !p.serves():
		return unrelated
	case p.dockerfileFor(p.dir) != "":
		return runnable
	case p.manifest == "Cargo.toml" && !slices.ContainsFunc(p.sources, func(name string) bool { return path.Base(name) == "main.rs" || strings.Contains(name, "/bin/") }):
		return library
	}
	return runnable
}

var manifestName = lazy.Regexp(`(?m)^\[package\][^\[]*?^name\s*=\s*"([^"]+)"`)

func (p *project) imageServer() Server {
	name := folderName(p.dir)
	switch path.Ext(p.manifest) {
	case ".csproj", ".gemspec":
		name = cmp.Or(strings.TrimSuffix(p.manifest, path.Ext(p.manifest)), name)
	case ".toml":
		name = cmp.Or(submatch(manifestName(), p.small(p.dir, p.manifest)), name)
	case ".json":
		name = path.Base(cmp.Or(p.json(p.dir, p.manifest).Get("name").Text(), name))
	}
	if dockerfile := p.dockerfileFor(p.dir); dockerfile != "" {
		return Server{Name: name, Recipe: audit.Recipe{Path: p.buildContext(dockerfile), Dockerfile: dockerfile}}
	}
	return Server{Name: name, Recipe: audit.Recipe{Path: p.dir}, Unsupported: fmt.Sprintf(
		"This is a %s server, which is built by its Dockerfile, and none here builds the checkout. Add one, or give `install`, `build` and `start` commands under `servers` in `%s`.",
		p.ecosystem.language, config.Path)}
}

// declaredServer gives the server of a folder that a registry's manifest describes and a Dockerfile builds.
func (t *tree) declaredServer(dir string) (Server, bool) {
	if !slices.Contains(t.names[dir], "server.json") && !slices.Contains(t.names[dir], "smithery.yaml") {
		return Server{}, false
	}
	listing, manifest := t.json(dir, "server.json"), "server.json"
	if !strings.Contains(listing.Get("$schema").Text(), "modelcontextprotocol") && !listing.Get("packages").IsArray() {
		listing, manifest = nil, "smithery.yaml"
	}
	dockerfile := t.dockerfileIn(dir)
	if dockerfile == "" || !t.has(dir, manifest) {
		return Server{}, false
	}
	server := Server{
		Name:    path.Base(cmp.Or(listing.Get("name").Text(), folderName(dir))),
		Recipe:  audit.Recipe{Path: t.buildContext(dockerfile), Dockerfile: dockerfile},
		Anchors: []string{path.Join(dir, manifest), dockerfile},
	}
	t.addHints(&server, dir)
	return server, true
}

var dockerfileNames = []string{"Dockerfile.stdio", "Dockerfile.mcp", "Dockerfile", "Containerfile", "docker/Dockerfile"}

// dockerfileIn passes over one that takes nothing from the checkout, which can only run a published package.
func (t *tree) dockerfileIn(dir string) string {
	for _, name := range dockerfileNames {
		if name = path.Join(dir, name); len(t.dockerfile(name).sources) > 0 {
			return name
		}
	}
	return ""
}

func (t *tree) dockerfileFor(dir string) string {
	for above := range upwards(dir) {
		if name := t.dockerfileIn(above); name != "" {
			return name
		}
	}
	return ""
}

// buildContext gives the folder, the Dockerfile's or one above, that has the most of what it copies.
func (t *tree) buildContext(dockerfile string) string {
	sources := t.dockerfile(dockerfile).sources
	best, most := path.Dir(dockerfile), -1
	if path.Base(best) == "docker" {
		best = path.Dir(best)
	}
	for dir := range upwards(best) {
		present := 0
		for _, source := range sources[:min(len(sources), maxGlobs)] {
			if _, err := files.Stat(t.root, path.Join(dir, source)); err == nil {
				present++
			}
		}
		if present > most {
			best, most = dir, present
		}
	}
	return best
}

// dockerfile is what matters here of one.
type dockerfile struct {
	// sources are the paths that it takes from the build context.
	sources []string
	// command is the last stage's ENTRYPOINT followed by its CMD.
	command []string
}

var (
	continuation = lazy.Regexp(`\\[ \t]*\r?\n`)
	instruction  = lazy.Regexp(`(?mi)^[ \t]*(FROM|COPY|ADD|RUN|ENTRYPOINT|CMD)[ \t]+((?:--\S+[ \t]+)*)(.*)`)
)

func (t *tree) dockerfile(name string) dockerfile {
	var parsed dockerfile
	var entrypoint, command []string
	for _, match := range instruction().FindAllStringSubmatch(continuation().ReplaceAllString(t.small(".", name), " "), -1) {
		options, words := match[2], texts(jsontree.Lenient([]byte(match[3])).Items())
		if words == nil {
			words = strings.Fields(match[3])
		}
		switch strings.ToUpper(match[1]) {
		case "FROM":
			entrypoint, command = nil, nil
		case "ENTRYPOINT":
			entrypoint = words
		case "CMD":
			command = slices.Concat(strings.Fields(options), words)
		case "RUN":
			if strings.Contains(options, "type=bind") && !strings.Contains(options, "from=") {
				parsed.sources = append(parsed.sources, ".")
			}
		default:
			if !strings.Contains(options, "--from") && len(words) > 1 && !strings.Contains(words[0], "://") && !strings.HasPrefix(words[0], "<<") {
				parsed.sources = append(parsed.sources, words[:len(words)-1]...)
			}
		}
	}
	parsed.command = slices.Concat(entrypoint, command)
	return parsed
}
