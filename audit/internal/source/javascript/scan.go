package javascript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/syntax"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// Parsing is what costs time, so files are scanned for declarations in three rounds: those with a
// marker, those that mention a name which is sought, and those that seem to be about tools.

var markers = []string{
	"registerTool", "registerPrompt", "registerResource", ".tool(", ".prompt(", ".resource(", "addTool", "inputSchema",
	"uriTemplate", "McpServer(", "extends McpServer", "FastMCP", "MCPServer(", "@modelcontextprotocol/sdk/server",
	"@modelcontextprotocol/server", "serverInfo", "ListToolsRequestSchema",
}

const (
	// A name as common as "get" must not have the whole repository parsed.
	maxMentioningFiles = 20
	maxWordBytes       = 256
	// maxLikelyBytes leaves the parser room for what the declarations import.
	maxLikelyBytes = 2 << 20
)

func (x *Index) scanMentions(b *batch, name string) {
	if b.mentions == nil {
		b.mentions = map[string][]*workspace.File{}
		for _, file := range b.files {
			if !b.scanned[file] && match.ContainsAny(file.Text, "escription", "chema", "zod", "Tool", "uri") {
				b.noteWords(file)
			}
		}
	}
	files := b.mentions[name]
	if len(files) > maxMentioningFiles {
		files = locator.Best(files, likelihood)
	}
	for _, file := range files[:min(len(files), maxMentioningFiles)] {
		x.scan(b, file)
	}
}

// noteWords records the strings of a file that have no space, and the keys that start a line.
func (b *batch) noteWords(file *workspace.File) {
	note := func(word string) {
		if files := b.mentions[word]; len(files) == 0 || files[len(files)-1] != file {
			b.mentions[word] = append(files, file)
		}
	}
	for line := range strings.Lines(file.Text) {
		if key, value, ok := strings.Cut(strings.TrimLeft(line, " \t"), ": "); ok && !strings.Contains(key, " ") && strings.ContainsAny(value, "{(") {
			note(key)
		}
		for i := range len(line) {
			if quote := line[i]; quote == '"' || quote == '\'' || quote == '`' {
				if word, _, ok := strings.Cut(line[i+1:min(len(line), i+maxWordBytes)], line[i:i+1]); ok && !strings.Contains(word, " ") {
					note(word)
				}
			}
		}
	}
}

// scanLikely is for names that are put together, or taken from a constant.
func (x *Index) scanLikely(b *batch) {
	if b.widened {
		return
	}
	b.widened = true
	likely := map[*workspace.File]int{}
	files := slices.DeleteFunc(slices.Clone(b.files), func(file *workspace.File) bool {
		likely[file] = likelihood(file)
		return likely[file] == 0 || b.scanned[file]
	})
	slices.SortStableFunc(files, func(a, b *workspace.File) int { return cmp.Compare(likely[b], likely[a]) })
	budget := maxLikelyBytes
	for _, file := range files {
		if budget -= len(file.Text); budget < 0 {
			return
		}
		x.scan(b, file)
	}
}

// likelihood counts the signs that a file declares tools.
func likelihood(file *workspace.File) int {
	path := strings.ToLower(file.Path)
	signs := locator.Count(strings.Contains(path, "tool")) + locator.Count(strings.Contains(path, "mcp")) +
		locator.Count(match.ContainsAny(file.Text, "Tool(", "Tool<", "Tool {", "tool(", "TOOL"))
	if signs == 0 || !match.ContainsAny(file.Text, "escription", "zod") {
		return 0
	}
	return signs
}

func (x *Index) scan(b *batch, file *workspace.File) {
	if b.scanned[file] {
		return
	}
	b.scanned[file] = true
	m := x.load(file.Path)
	if m == nil {
		return
	}
	m.root.Walk(func(n *syntax.Node) {
		for _, site := range eachName(x.evaluator(nil).recognize(n)) {
			for _, d := range x.inContexts(site) {
				b.add(d)
			}
		}
	})
}

func (b *batch) add(d *declaration) {
	b.all = append(b.all, d)
	b.byName[d.name] = append(b.byName[d.name], d)
	if d.origin != nil {
		b.byOrigin[d.origin] = append(b.byOrigin[d.origin], d)
	}
}
