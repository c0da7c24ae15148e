package goinstall

import (
	"fmt"
	"go/build"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/zip"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/projectfile"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// load reads the package in a folder as a build with no tags does. It has no Name if there is none.
func (c *command) load(dir string) *build.Package {
	context := build.Context{
		GOOS: "linux", GOARCH: "amd64", Compiler: "gc", CgoEnabled: true, ReleaseTags: build.Default.ReleaseTags,
		IsDir: func(string) bool { return true },
		ReadDir: func(dir string) (found []fs.FileInfo, _ error) {
			for _, name := range c.folders[dir] {
				if info, err := c.file(name).Lstat(); err == nil {
					found = append(found, info)
				}
			}
			return found, nil
		},
		OpenFile: func(name string) (io.ReadCloser, error) { return c.file(name).Open() },
	}
	loaded, _ := context.ImportDir(dir, 0) // The build has told of any other fault.
	return loaded
}

// missingFiles finds the first package or embedded file that the command needs and git does not have. A configured build may make those.
func (c *command) missingFiles() []audit.Finding {
	missing := func(at token.Position, what string) []audit.Finding {
		file := projectfile.Read(c.root, at.Filename)
		return c.finding(file.Span(at.Offset, file.LineStart(at.Line)+len(strings.TrimRight(file.Lines(at.Line, at.Line), "\r\n"))), "files",
			fmt.Sprintf("%s fails, since git has %s, and `go install` runs no generator or build step. Commit what is generated, or put it behind a build tag.",
				c.quoted(), what), nil)
	}
	seen := map[string]bool{c.path: true}
	for todo := []*build.Package{c.load(c.main)}; len(todo) > 0; todo = todo[1:] {
		for _, pattern := range todo[0].EmbedPatterns {
			if !c.embeds(todo[0].Dir, strings.TrimPrefix(pattern, "all:")) {
				return missing(todo[0].EmbedPatternPos[pattern][0], "no file for the embedded "+text.Quote(pattern))
			}
		}
		for _, imported := range todo[0].Imports {
			below, own := under(c.module, imported)
			if !own || seen[imported] || c.isRequired(imported) {
				continue
			}
			loaded := c.load(path.Join(c.dir, below))
			if seen[imported], todo = true, append(todo, loaded); loaded.Name == "" {
				return missing(todo[0].ImportPos[imported][0], "no source of package "+text.Quote(imported))
			}
		}
	}
	return nil
}

// isRequired reports whether another module, whose path begins with this one's, has a package.
func (c *command) isRequired(imported string) bool {
	for _, required := range c.parsed.Require {
		if _, has := under(required.Mod.Path, imported); has && len(required.Mod.Path) > len(c.module) {
			return true
		}
	}
	return false
}

// embeds reports whether a pattern matches a file in dir, or a folder that has one.
func (c *command) embeds(dir, pattern string) bool {
	depth := strings.Count(pattern, "/") + 1
	return slices.ContainsFunc(c.names, func(name string) bool {
		below, inside := under(dir, name)
		elements := strings.Split(below, "/")
		matches, _ := path.Match(pattern, path.Join(elements[:min(depth, len(elements))]...))
		return inside && matches
	})
}

// refusedFiles finds what keeps a proxy from making the module's archive, such as a name with a colon in a test's data.
func (c *command) refusedFiles() []audit.Finding {
	inModule := lists.Filter(c.names, func(name string) bool { _, inside := under(c.dir, name); return inside })
	checked, _ := zip.CheckFiles(lists.Map(inModule, func(name string) zip.File { return c.file(name) }))
	if checked.Invalid == nil {
		return nil
	}
	first := checked.Invalid[0]
	return c.finding(c.lineOf(c.parsed.Module.Syntax), "archive", fmt.Sprintf("%s fails, since a module cannot hold %s: `go` says %s. "+
		"Rename it, or keep its folder out with a `go.mod` of its own.", c.quoted(), text.Quote(first.Path), text.QuoteUpTo(first.Err.Error(), 200)), nil)
}

// moduleFile is one of a command's names, so no symlink leads to it.
type moduleFile struct {
	of   *command
	name string
}

func (c *command) file(name string) moduleFile { return moduleFile{c, name} }

func (f moduleFile) Path() string {
	below, _ := under(f.of.dir, f.name)
	return below
}

func (f moduleFile) Lstat() (fs.FileInfo, error) { return os.Lstat(filepath.Join(f.of.root, f.name)) }

func (f moduleFile) Open() (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(projectfile.Read(f.of.root, f.name).Text)), nil
}
