// Package recipe works out how to install, build and start the servers of a checkout.
package recipe

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/internal/files"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
)

// Server is a server of a checkout.
type Server struct {
	Name string
	// Recipe is complete: as a config entry, it builds and starts the server.
	Recipe audit.Recipe
	// Dependencies, if set, is tried in place of Recipe.Install.
	Dependencies *Dependencies
	// CompilerCache is a folder under HOME that is worth keeping from one build to the next. It
	// is set only when the build runs none of the repository's code, which could poison it.
	CompilerCache string
	// Configured means that the config lists the server, and StartConfigured that it says how to start it.
	Configured, StartConfigured bool
	// Arguments are what the repository's other manifests put after the start command, best first.
	Arguments [][]string
	// Variables are the names in the repository's example environment files and manifests that
	// may need a placeholder.
	Variables []string
	// Anchors are files that stand for the server as a whole, best first. They may not exist.
	Anchors []string
	// Unsupported says why there is no way to start the server, and is empty when there is one.
	Unsupported string
}

// Dependencies is an install that sees only the files that decide it. Its result is a function
// of them, so it can be kept for the next commit, which the rest of a checkout cannot poison.
type Dependencies struct {
	// Files are sorted by path.
	Files []File
	// Install runs in the recipe's Path, with the registries. The checkout is then copied over its result.
	Install string
	// Finish, if set, runs after that, without network.
	Finish string
}

// File is a file with its path from the repository's root.
type File struct {
	Path    string
	Content []byte
}

// Find gives the configured servers, completed by detection, or the detected ones if none is.
func Find(dir string, configured []config.Server) ([]Server, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	projects, err := findProjects(root)
	if err != nil {
		return nil, err
	}

	var servers []Server
	for _, entry := range configured {
		servers = append(servers, complete(root, entry, projects))
	}
	if len(configured) == 0 {
		for _, p := range projects {
			if p.isServer(root) {
				servers = append(servers, p.server(root))
			}
		}
	}
	nameApart(servers)
	return servers, nil
}

// complete fills in what a config entry leaves out from the npm project in its folder.
func complete(root *os.Root, entry config.Server, projects []*project) Server {
	server := Server{Name: folderName(entry.Path), Recipe: audit.Recipe{Path: entry.Path}}
	p := &project{dir: entry.Path, manifest: npmManifest}
	if i := slices.IndexFunc(projects, func(q *project) bool { return q.dir == p.dir && q.manifest == p.manifest }); i >= 0 {
		p = projects[i]
	}
	if files.Exists(root, p.manifestPath()) {
		server = p.server(root)
	}
	server.Name = cmp.Or(entry.Name, server.Name)
	server.Anchors = append(server.Anchors, config.Path)
	server.Configured, server.StartConfigured = true, entry.Start != ""
	server.Recipe.Env, server.Recipe.URL = entry.Env, entry.URL
	server.Recipe.Start = cmp.Or(entry.Start, server.Recipe.Start)
	if entry.Install != nil {
		server.Recipe.Install = *entry.Install
	}
	if entry.Build != nil {
		server.Recipe.Build = *entry.Build
	}

	server.Unsupported = ""
	if info, err := files.Stat(root, entry.Path); err != nil || !info.IsDir() {
		server.Unsupported = fmt.Sprintf("Its `path`, %s, is not a folder of the repository. Correct it in `%s`.", text.Quote(entry.Path), config.Path)
	} else if server.Recipe.Start == "" {
		server.Unsupported = fmt.Sprintf("There is no telling how to start it. Give it a `start` command in `%s`.", config.Path)
	}
	return server
}

func folderName(dir string) string {
	if dir == "." {
		return "server"
	}
	return path.Base(dir)
}

// nameApart makes names unique, since they are part of each finding's identity.
func nameApart(servers []Server) {
	taken := map[string]bool{}
	for i := range servers {
		name := text.Shorten(servers[i].Name, 100)
		servers[i].Name = name
		for n := 2; taken[servers[i].Name]; n++ {
			servers[i].Name = fmt.Sprintf("%s-%d", name, n)
		}
		taken[servers[i].Name] = true
	}
}
