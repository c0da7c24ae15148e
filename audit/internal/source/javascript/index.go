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
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// A file with one of the markers is always parsed. Any other must mention a name that is sought.
var markers = []string{
	"registerTool", "registerPrompt", "registerResource", ".tool(", ".prompt(", ".resource(", "addTool", "inputSchema",
	"uriTemplate", "McpServer(", "extends McpServer", "FastMCP", "MCPServer(", "@modelcontextprotocol/sdk/server",
	"@modelcontextprotocol/server", "serverInfo",
}

type itemKey struct {
	kind audit.Kind
	name string
}

// batch is the files of one call to Add, and the declarations found in them so far.
type batch struct {
	// unscanned holds the files that have not been searched for declarations, but may hold some.
	files, unscanned []*workspace.File
	all              []*declaration
	byName           map[pattern][]*declaration
	byOrigin         map[*syntax.Node][]*declaration
	chosen           map[itemKey]choice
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
	facts   map[*declaration]*facts
	usage   usage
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
		byName:   map[pattern][]*declaration{},
		byOrigin: map[*syntax.Node][]*declaration{},
		chosen:   map[itemKey]choice{},
	}
	x.batches = append(x.batches, b)
	b.unscanned = slices.Clone(b.files)
	x.scanWhere(b, func(file *workspace.File) bool { return containsAny(file.Text, markers...) })
	b.unscanned = slices.DeleteFunc(b.unscanned, func(file *workspace.File) bool {
		return !containsAny(file.Text, "escription", "chema", "zod", "Tool", "uri")
	})
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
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

func (x *Index) scanWhere(b *batch, wanted func(*workspace.File) bool) {
	b.unscanned = slices.DeleteFunc(b.unscanned, func(file *workspace.File) bool {
		if !wanted(file) {
			return false
		}
		if m := x.loader.load(file.Path); m != nil {
			m.root.Walk(func(n *syntax.Node) { x.scan(b, n) })
		}
		return true
	})
}

func (x *Index) scan(b *batch, n *syntax.Node) {
	for _, site := range x.evaluator(nil).recognize(n) {
		for _, d := range x.inContexts(site) {
			b.all = append(b.all, d)
			b.byName[d.name] = append(b.byName[d.name], d)
			if d.origin != nil {
				b.byOrigin[d.origin] = append(b.byOrigin[d.origin], d)
			}
		}
	}
}

// scanMentions searches the files that have a name as a string or as a key.
func (x *Index) scanMentions(b *batch, name string) {
	// A name as common as "get" must not have the whole repository parsed.
	budget := 30
	x.scanWhere(b, func(file *workspace.File) bool {
		mentions := budget > 0 && strings.Contains(file.Text, name) &&
			containsAny(file.Text, `"`+name+`"`, "'"+name+"'", "`"+name+"`", " "+name+": ", "\t"+name+": ")
		if mentions {
			budget--
		}
		return mentions
	})
}

// scanLikely searches the files that seem to be about tools, for names that are put together.
func (x *Index) scanLikely(b *batch) {
	x.scanWhere(b, func(file *workspace.File) bool {
		aboutTools := strings.Contains(strings.ToLower(file.Path), "tool") || containsAny(file.Text, "Tool(", "Tool<", "Tool {", "tool(", "TOOL")
		return aboutTools && containsAny(file.Text, "escription", "zod")
	})
}
