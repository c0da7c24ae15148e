package golang

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
)

// listedNames gives the kind of the item that the server listed under a name.
type listedNames map[string]audit.Kind

var markers = []string{"Tool", "tool", "mcp.", "MCP", "Prompt"}

// concern reports whether code may have to do with declaring items.
func (names listedNames) concern(code string) bool {
	return slices.ContainsFunc(markers, func(marker string) bool { return strings.Contains(code, marker) }) || names.countIn(code) > 0
}

// countIn counts the string literals that are a listed name.
func (names listedNames) countIn(code string) int {
	count := 0
	for piece := range strings.SplitSeq(code, `"`) {
		if names[piece] != "" {
			count++
		}
	}
	return count
}

var fileMarkers = []string{"mcp", "MCP", "modelcontextprotocol", "Tool{", "Tool(", "ToolDef", "InputSchema"}

// concernFile is stricter than concern, since a file that passes is parsed.
func (names listedNames) concernFile(text string) bool {
	return slices.ContainsFunc(fileMarkers, func(marker string) bool { return strings.Contains(text, marker) }) || names.countIn(text) > 0
}

// detour lets the machine use small helpers, and keeps it out of the rest of a large program.
func (m *machine) detour(fn *function) int {
	relevant, done := m.relevant[fn.at]
	if !done {
		relevant = m.wanted.concern(fn.at.text()) || strings.Contains(fn.at.text(), "chema")
		m.relevant[fn.at] = relevant
	}
	if relevant || len(m.run.stack) == 0 {
		return 0
	}
	return m.run.stack[len(m.run.stack)-1].detour + 1
}

var plainResult = regexp.MustCompile(`^(error|bool|u?int\d*|float\d+|Duration|Time|Context)$`)

// mayMatter is false for a call that gets nothing known and gives nothing of use. What such a
// function declares is found when it is run by itself.
func (m *machine) mayMatter(fn *function, c call) bool {
	if _, closure := fn.at.node.(*ast.FuncLit); closure || len(m.run.stack) == 0 {
		return true
	}
	known := func(v *value) bool { return v != nil && v.kind != kindUnknown && v.kind != kindNil }
	useful := func(p parameter) bool { return !plainResult.MatchString(typeName(p.typ)) }
	results := parameters(fn.signature.Results)
	if len(results) == 1 && typeName(results[0].typ) == "bool" {
		return false
	}
	return known(fn.receiver) || len(c.typeArgs) > 0 || slices.ContainsFunc(c.args, known) || slices.ContainsFunc(results, useful)
}
