package golang

import (
	"cmp"
	"go/version"
	"path"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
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

// moduleAround is the module that a folder belongs to.
func (l *loader) moduleAround(dir string) *module {
	return l.modules.Get(dir, func() *module {
		own := l.readModule(dir)
		if own == nil && dir != "." {
			return l.moduleAround(path.Dir(dir))
		}
		return cmp.Or(own, &module{})
	})
}

func (l *loader) readModule(dir string) *module {
	source, err := l.files.Read(path.Join(dir, "go.mod"))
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
	m.folders, l.moduleDirs[m.path] = map[string]string{m.path: dir}, dir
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
func (l *loader) folders(from *module, importPath string) []string {
	const maxElements = 16
	if strings.Count(importPath, "/") > maxElements || isSDK(importPath) {
		return nil
	}
	var dirs []string
	for prefix := importPath; prefix != "." && prefix != "/"; prefix = path.Dir(prefix) {
		rest := strings.TrimPrefix(importPath, prefix)
		if dir := cmp.Or(from.folders[prefix], l.moduleDirs[prefix]); dir != "" {
			dirs = append(dirs, path.Join(dir, rest))
		} else if from.path == "" && rest != "" && strings.Contains(prefix, ".") {
			// The sources are a folder within a module, so any tail of the path may be theirs.
			dirs = append([]string{rest[1:]}, dirs...)
		}
	}
	return dirs
}
