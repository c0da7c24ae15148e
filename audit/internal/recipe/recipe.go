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
	Name   string
	Recipe audit.Recipe
	// Anchors are files that stand for the server as a whole, best first. They may not exist.
	Anchors []string
	// Unsupported says why there is no way to start the server, and is empty when there is one.
	Unsupported string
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
	server.Recipe.Env = entry.Env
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
