// Package python finds the declarations of an MCP server in Python, and turns fixes into changes to them.
//
// An evaluator follows values through the sources without running them. A scanner uses it to collect
// all that may declare an item, and what the server listed decides between the candidates.
package python

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

const (
	// maxUnmarkedFiles bounds the files that are parsed only because they mention a name.
	maxUnmarkedFiles = 20
	maxNameBytes     = 128
)

// markers spare the parser: a file that registers something holds one of them.
var markers = []string{
	".tool", "@tool", "_tool(", "Tool(", "Tool)", "Tool.from_", "nputSchema", "input_schema",
	".prompt", "@prompt", "Prompt(", "Prompt.from_", ".resource", "@resource", "Resource(", "ResourceTemplate(",
	"FastMCP", "MCPServer", "mcp.server", ".mount(", ".import_server(",
}

var identifierLike = regexp.MustCompile(`^[\w./:{}-]{1,128}$`)

type itemKey struct {
	kind audit.Kind
	name string
}

// Index knows the declarations in the files that it was given. It parses a file only when a finding needs it.
type Index struct {
	loader  *loader
	anchors []string
	listing match.Listing
	scanner *scanner
	// batch holds the files that were added last, and marked those of any batch that hold a marker.
	batch    []*workspace.File
	inBatch  map[*workspace.File]bool
	marked   []*workspace.File
	isMarked map[*workspace.File]bool
	// mentions gives the files of the batch that define or quote a name, by its folded spelling.
	mentions  map[string][]*workspace.File
	choices   map[itemKey]choice
	companies map[neighbourhood]int
	usage     usage
	styles    map[*workspace.File]style
}

// NewIndex returns an empty index. Of rival declarations, it prefers one in an anchor file.
func NewIndex(files *workspace.Workspace, anchors []string, listing match.Listing) *Index {
	l := newLoader(files)
	return &Index{
		loader: l, anchors: anchors, listing: listing, scanner: newScanner(l, listing),
		isMarked: map[*workspace.File]bool{}, styles: map[*workspace.File]style{},
		usage: usage{names: map[*declaration][]string{}, traced: map[*declaration]bool{}, users: map[match.Span][]*declaration{}, prepared: map[string]bool{}},
	}
}

func (x *Index) evaluator() *evaluator { return &evaluator{loader: x.loader} }

// LimitHit describes a limit that kept a file from being parsed, if one did.
func (x *Index) LimitHit() string { return x.loader.limitHit }

// Add indexes more files. Find then answers from these alone.
func (x *Index) Add(names []string) {
	x.batch, x.inBatch = nil, map[*workspace.File]bool{}
	x.mentions, x.choices, x.companies = map[string][]*workspace.File{}, map[itemKey]choice{}, map[neighbourhood]int{}
	clear(x.usage.prepared)
	for _, name := range names {
		if path.Ext(name) != ".py" {
			continue
		}
		file, err := x.loader.files.Read(name)
		if err != nil {
			continue
		}
		x.loader.register(name)
		x.batch, x.inBatch[file] = append(x.batch, file), true
		if slices.ContainsFunc(markers, func(marker string) bool { return strings.Contains(file.Text, marker) }) {
			x.marked, x.isMarked[file] = append(x.marked, file), true
		}
		x.noteMentions(file)
	}
}

// noteMentions notes what follows def, class or a quote, if that is shaped like a name.
func (x *Index) noteMentions(file *workspace.File) {
	noted := map[string]bool{}
	for _, opener := range []string{"def ", "class ", `"`, "'"} {
		for rest := range strings.SplitSeq(file.Text, opener) {
			end := strings.IndexFunc(rest, endsName)
			if end < 0 {
				end = len(rest)
			}
			name := rest[:end]
			if name == "" || len(name) > maxNameBytes || noted[name] || end < len(rest) && rest[end] <= ' ' {
				continue
			}
			noted[name] = true
			key := stem(name)
			if files := x.mentions[key]; key != "" && (len(files) == 0 || files[len(files)-1] != file) {
				x.mentions[key] = append(files, file)
			}
		}
	}
}

func endsName(char rune) bool {
	return char == '(' || char == '[' || char == ':' || char <= ' '
}

// stem is what the name of a tool shares with that of its class or handler.
func stem(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(match.Fold(name), "handler"), "tool")
}

// stages lists the files that may declare a name, in groups from the likeliest to the least.
func (x *Index) stages(name string) [][]*workspace.File {
	var direct, unmarked, near []*workspace.File
	projects := map[string]bool{}
	name, _, _ = strings.Cut(name, ":") // A URI is mentioned by its scheme.
	for _, tail := range tails(name) {
		for _, file := range x.mentions[stem(tail)] {
			projects[x.loader.project(file.Path)] = true
			if x.isMarked[file] {
				direct = append(direct, file)
			} else if len(unmarked) < maxUnmarkedFiles {
				unmarked = append(unmarked, file)
			}
		}
		if len(direct) > 0 {
			break
		}
	}
	for _, file := range x.marked {
		if x.inBatch[file] && !x.scanner.scanned[file] && (len(projects) == 0 || projects[x.loader.project(file.Path)]) {
			near = append(near, file)
		}
	}
	return [][]*workspace.File{direct, near, unmarked}
}

// tails lists a name, and what is left of it after each possible prefix.
func tails(name string) []string {
	const maxPrefixes = 3
	all := []string{name}
	for len(all) <= maxPrefixes {
		i := strings.IndexAny(name, "_-./")
		if i < 0 || i+1 == len(name) {
			break
		}
		name = name[i+1:]
		all = append(all, name)
	}
	return all
}

func (x *Index) isAnchor(n *syntax.Node) bool { return slices.Contains(x.anchors, n.File.Path) }
