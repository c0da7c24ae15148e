// Package javascript finds the declarations of an MCP server in TypeScript and JavaScript, and
// turns fixes into changes to them.
package javascript

import (
	"path"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// An idiom is one way to declare things.
type idiom struct {
	// markers spare the parser: a file that uses the idiom holds at least one of them.
	markers []string
	// recognize is asked about every node of such a file.
	recognize func(*evaluator, *syntax.Node) (declaration, bool)
}

var idioms = []idiom{registerIdiom, constructorIdiom, otherToolsIdiom}

// declaration is a place that declares the server or one of its items.
type declaration struct {
	kind audit.Kind
	// name is empty when it cannot be worked out.
	name string
	// at is the expression that gives the name, or the server's constructor.
	at *syntax.Node
	// config is the object with the item's description, schema and annotations.
	config *syntax.Node
	// uses holds the expressions that shape what a tool lists.
	uses []*syntax.Node
	// opaque declarations are only known to use things. No finding is placed on them.
	opaque bool
}

type itemKey struct {
	kind audit.Kind
	name string
}

// Index knows the declarations in the files that it was given.
type Index struct {
	loader  loader
	anchors []string
	listing match.Listing
	indexed map[string]bool
	latest  map[itemKey][]declaration
	usage   usage
}

// NewIndex returns an empty index. Of rival declarations, it prefers one in an anchor file.
func NewIndex(files *workspace.Workspace, anchors []string, listing match.Listing) *Index {
	return &Index{
		listing: listing,
		loader:  loader{files: files, modules: map[string]*module{}, exists: map[string]bool{}},
		anchors: anchors,
		indexed: map[string]bool{},
		usage:   usage{tools: map[match.Span][]string{}},
	}
}

func (x *Index) evaluator() *evaluator { return &evaluator{loader: &x.loader} }

// LimitHit describes a limit that kept a file from being parsed, if one did.
func (x *Index) LimitHit() string { return x.loader.limitHit }

// Add indexes the named files and all that they import. Find then answers from these alone.
func (x *Index) Add(names []string) {
	x.latest = map[itemKey][]declaration{}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if x.indexed[name] || grammars[path.Ext(name)] == nil {
			continue
		}
		x.indexed[name] = true
		file, err := x.loader.files.Read(name)
		if err != nil {
			continue
		}
		x.scan(file)
		for _, imported := range x.loader.importsOf(file) {
			// A launcher that imports the build output does not make that a source.
			if workspace.IsBuildOutput(name) || !workspace.IsBuildOutput(imported) {
				queue = append(queue, imported)
			}
		}
	}
}

func (x *Index) scan(file *workspace.File) {
	for _, idiom := range idioms {
		if !slices.ContainsFunc(idiom.markers, func(marker string) bool { return strings.Contains(file.Text, marker) }) {
			continue
		}
		m := x.loader.load(file.Path)
		if m == nil {
			return
		}
		m.root.Walk(func(n *syntax.Node) {
			d, ok := idiom.recognize(x.evaluator(), n)
			if !ok {
				return
			}
			if d.kind == audit.KindTool {
				x.usage.pending = append(x.usage.pending, d)
			}
			if key := (itemKey{d.kind, d.name}); !d.opaque && (d.name != "" || d.kind == audit.KindServer) {
				x.latest[key] = append(x.latest[key], d)
			}
		})
	}
}

// declarations lists the likeliest declarations of an item, in the order of their files and lines.
func (x *Index) declarations(kind audit.Kind, name string) []declaration {
	found := prefer(x.latest[itemKey{kind, name}], workspace.IsTypeScript)
	return prefer(found, func(file string) bool { return slices.Contains(x.anchors, file) })
}

func prefer(all []declaration, good func(file string) bool) []declaration {
	preferred := slices.DeleteFunc(slices.Clone(all), func(d declaration) bool { return !good(d.at.File.Path) })
	if len(preferred) == 0 {
		return all
	}
	return preferred
}
