package golang

import (
	"go/version"
	"path"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// module is what a go.mod says. The zero value stands for a missing one.
type module struct {
	path      string
	goVersion string
	// requires maps a module path to its version.
	requires map[string]string
	// folders maps the module's own path, and those that it replaces by a folder, to that folder.
	folders map[string]string
}

func (m *module) hasGo(least string) bool { return version.Compare("go"+m.goVersion, "go"+least) >= 0 }

// hasMCPGo reports whether the module requires mcp-go at the given version or a later one.
func (m *module) hasMCPGo(least string) bool {
	return semver.Compare(m.requires[mcpGoModule], least) >= 0
}

// modules reads the go.mod files of the sources.
type modules struct {
	files *workspace.Workspace
	byDir map[string]*module
	// known maps the path of each module seen so far to its folder, as a go.work would.
	known map[string]string
}

// around is the module that a folder belongs to.
func (ms modules) around(dir string) *module {
	m := ms.byDir[dir]
	if m != nil {
		return m
	}
	if m = ms.read(dir); m == nil && dir != "." {
		m = ms.around(path.Dir(dir))
	} else if m == nil {
		m = &module{}
	}
	ms.byDir[dir] = m
	return m
}

func (ms modules) read(dir string) *module {
	source, err := ms.files.Read(path.Join(dir, "go.mod"))
	if err != nil {
		return nil
	}
	parsed, err := modfile.Parse("go.mod", []byte(source.Text), nil)
	if err != nil {
		// This form passes over directives that it does not know, but over replacements too.
		parsed, err = modfile.ParseLax("go.mod", []byte(source.Text), nil)
	}
	if err != nil || parsed.Module == nil {
		return nil
	}
	m := &module{path: parsed.Module.Mod.Path, requires: map[string]string{}}
	m.folders, ms.known[m.path] = map[string]string{m.path: dir}, dir
	if parsed.Go != nil {
		m.goVersion = parsed.Go.Version
	}
	for _, required := range parsed.Require {
		m.requires[required.Mod.Path] = required.Mod.Version
	}
	for _, replaced := range parsed.Replace {
		if folder := path.Join(dir, replaced.New.Path); replaced.New.Version == "" && !strings.HasPrefix(folder, "..") {
			m.folders[replaced.Old.Path] = folder
		}
	}
	return m
}

// folders lists where an import path may lead, likeliest first.
func (ms modules) folders(from *module, importPath string) []string {
	const maxElements = 16
	if strings.Count(importPath, "/") > maxElements || isSDK(importPath) {
		return nil
	}
	var dirs []string
	for prefix := importPath; prefix != "." && prefix != "/"; prefix = path.Dir(prefix) {
		rest := strings.TrimPrefix(importPath, prefix)
		if dir, ok := from.folders[prefix]; ok {
			dirs = append(dirs, path.Join(dir, rest))
		} else if dir, ok := ms.known[prefix]; ok {
			dirs = append(dirs, path.Join(dir, rest))
		} else if from.path == "" && rest != "" && strings.Contains(prefix, ".") {
			// The sources are a folder within a module, so any tail of the path may be theirs.
			dirs = append([]string{rest[1:]}, dirs...)
		}
	}
	return dirs
}
