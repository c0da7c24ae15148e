// Package javascript finds the declarations of an MCP server in TypeScript and JavaScript, and
// turns fixes into changes to them.
//
// Whatever carries a name together with a description or a schema may be a declaration (idioms.go).
// An evaluator follows names through constants, imports, calls and classes (eval*.go), and a name
// that is a parameter or a loop variable is tried with each caller and each element (context.go).
// What the server listed then tells the real declaration from its decoys (choose.go).
package javascript

import (
	"path"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

type itemKey struct {
	kind audit.Kind
	name string
}

// batch is the files of one call to Add, and the declarations found in them so far.
type batch struct {
	files   []*workspace.File
	scanned map[*workspace.File]bool
	// mentions gives the files where each word is a string or a key, and widened is set once
	// the likely files are scanned.
	mentions map[string][]*workspace.File
	widened  bool

	all      []*declaration
	byName   map[pattern][]*declaration
	byOrigin map[*syntax.Node][]*declaration
	chosen   map[itemKey]choice
}

// Index knows the declarations in the files that it was given.
type Index struct {
	loader  loader
	anchors []string
	listing match.Listing
	indexed map[string]bool
	// batches ends with the one that Find answers from.
	batches []*batch
	callers map[*syntax.Node][]*syntax.Node
	// contexts counts the callers and elements that have been tried.
	contexts int
	// parsedForCallers counts the files that only the search for callers has had parsed.
	parsedForCallers int
	facts            map[*declaration]*facts
	near             map[*workspace.File][]*workspace.File
	usage            usage
}

// NewIndex returns an empty index. Of rival declarations, it prefers one in an anchor file.
func NewIndex(files *workspace.Workspace, anchors []string, listing match.Listing) *Index {
	return &Index{
		listing: listing,
		loader:  loader{resolver: newResolver(files), modules: map[string]*module{}},
		anchors: anchors,
		indexed: map[string]bool{},
		callers: map[*syntax.Node][]*syntax.Node{},
		facts:   map[*declaration]*facts{},
		near:    map[*workspace.File][]*workspace.File{},
		usage:   usage{tools: map[match.Span][]string{}},
	}
}

func (x *Index) evaluator(context *frame) *evaluator {
	return &evaluator{loader: &x.loader, context: context}
}

// LimitHit describes a limit that kept a file from being parsed, if one did.
func (x *Index) LimitHit() string { return x.loader.limitHit }

// Add indexes the named files and all that they import. Find then answers from these alone.
func (x *Index) Add(names []string) {
	b := &batch{
		files:    x.withImports(names),
		scanned:  map[*workspace.File]bool{},
		byName:   map[pattern][]*declaration{},
		byOrigin: map[*syntax.Node][]*declaration{},
		chosen:   map[itemKey]choice{},
	}
	x.batches = append(x.batches, b)
	x.scanMarked(b)
}

func (x *Index) withImports(names []string) []*workspace.File {
	var files []*workspace.File
	for _, name := range names {
		x.loader.exists[name] = grammars[path.Ext(name)] != nil
	}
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
		files = append(files, file)
		for _, imported := range x.loader.importsOf(file) {
			// A launcher that imports the build output does not make that a source.
			if workspace.IsBuildOutput(name) || !workspace.IsBuildOutput(imported) {
				queue = append(queue, imported)
			}
		}
	}
	return files
}
