package scan

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/files"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

const mostOmissionsNamed = 20

// omissions name what a change brings that the audit does not look at.
func (t *Trees) omissions(audited []recipe.Server) (notices []string, err error) {
	added, err := t.serversAddedBeside(audited)
	if err != nil {
		return nil, err
	}
	for _, server := range added[:min(len(added), mostOmissionsNamed)] {
		notices = append(notices, fmt.Sprintf("This change adds server %s in %s, which was not audited, "+
			"since `servers` in `%s` does not list it. Add it there.",
			text.Quote(server.Name), text.Quote(server.Recipe.Path), t.configName()))
	}
	root, err := files.Open(t.Head)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var submodules, pointers []string
	for _, change := range t.Changes {
		if change.Submodule {
			submodules = append(submodules, change.Path)
		} else if isLFSPointer(root, change.Path) {
			pointers = append(pointers, change.Path)
		}
	}
	for _, left := range []struct {
		noun  string
		paths []string
	}{{"submodule", submodules}, {"Git LFS file", pointers}} {
		if len(left.paths) > 0 {
			notices = append(notices, fmt.Sprintf("This change alters %s whose content is not fetched, and so was not audited: %s.",
				text.Count(len(left.paths), left.noun), text.List(text.QuoteFew(left.paths, mostOmissionsNamed), "and")))
		}
	}
	return notices, nil
}

func isLFSPointer(root *files.Dir, path string) bool {
	const mostPointerBytes = 1024
	content, _ := root.Read(path, mostPointerBytes)
	return bytes.HasPrefix(content, []byte("version https://git-lfs.github.com/spec/"))
}

// serversAddedBeside gives the servers that detection finds at the head alone, and that a config leaves out.
func (t *Trees) serversAddedBeside(audited []recipe.Server) ([]recipe.Server, error) {
	if t.Base == "" || !slices.ContainsFunc(audited, func(s recipe.Server) bool { return s.Configured }) {
		return nil, nil
	}
	detected, err := recipe.Find(t.Head, nil)
	if err != nil {
		return nil, err
	}
	left := slices.DeleteFunc(notAmong(audited, detected), func(server recipe.Server) bool {
		return slices.ContainsFunc(audited, func(entry recipe.Server) bool { return starts(entry, server) })
	})
	if len(left) == 0 {
		return nil, nil
	}
	before, err := recipe.Find(t.Base, nil)
	added := lists.Set(notAmong(before, detected), serverName)
	return lists.Filter(left, func(server recipe.Server) bool { return added[server.Name] }), err
}

// notAmong gives the servers without a counterpart. The folder goes before the name, which a copy may take from its original.
func notAmong(known, servers []recipe.Server) []recipe.Server {
	_, left := matchServersBy(known, servers, serverFolder, serverName)
	return left
}

// starts reports whether an entry with another name and folder runs a detected server all the same.
func starts(entry, server recipe.Server) bool {
	if dockerfile := server.Recipe.Dockerfile; dockerfile != "" && dockerfile == entry.Recipe.Dockerfile {
		return true
	}
	folder := strings.TrimPrefix(server.Recipe.Path, entry.Recipe.Path+"/")
	return folder != "." && slices.ContainsFunc(strings.Fields(entry.Recipe.Start), func(word string) bool {
		return strings.HasPrefix(strings.TrimPrefix(word, "./")+"/", folder+"/")
	})
}
