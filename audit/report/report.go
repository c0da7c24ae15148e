// Package report renders an audit for people and for programs.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

func hasBase(server audit.Server) bool { return server.Score != nil && server.Score.Delta != nil }

func signed(delta float64) string {
	if delta == 0 {
		return "unchanged"
	}
	return fmt.Sprintf("%+.2f", delta)
}

// tally gives "1 error, 2 warnings".
func tally(findings []audit.Finding) string {
	counts := map[audit.Severity]int{}
	for _, finding := range findings {
		counts[finding.Severity]++
	}
	var parts []string
	for _, severity := range []audit.Severity{audit.Error, audit.Warning, audit.Info} {
		if n := counts[severity]; n > 0 && severity == audit.Info {
			parts = append(parts, fmt.Sprintf("%d info", n))
		} else if n > 0 {
			parts = append(parts, text.Count(n, string(severity)))
		}
	}
	if len(parts) == 0 {
		return "no findings"
	}
	return strings.Join(parts, ", ")
}

// facts are the figures of an audited server that stand beside its score.
func facts(server audit.Server) []string {
	list := []string{fmt.Sprintf("classic score %d", server.Score.Classic), text.Count(server.Tools, "tool"), tokenCost(server)}
	for _, protocol := range server.Protocols {
		list = append(list, "protocol "+text.Quote(protocol))
	}
	if server.Ignored > 0 {
		list = append(list, text.Count(server.Ignored, "finding")+" ignored by the policy")
	}
	return list
}

func tokenCost(server audit.Server) string {
	cost := "about " + text.Count(server.Tokens, "token")
	if budget := server.Budget; budget != nil && budget.Delta != nil && *budget.Delta != 0 {
		cost += fmt.Sprintf(" (%+d)", *budget.Delta)
	}
	return cost
}

// notableCosts lists the tools whose cost changed most or, if none did, the most expensive.
func notableCosts(budget *audit.Budget) (heading string, costs []string) {
	const shown = 5
	if budget == nil {
		return "", nil
	}
	heading, tools := "Tokens that changed", slices.DeleteFunc(slices.Clone(budget.Tools), func(t audit.ToolTokens) bool { return t.Delta == 0 })
	slices.SortStableFunc(tools, func(a, b audit.ToolTokens) int { return max(b.Delta, -b.Delta) - max(a.Delta, -a.Delta) })
	if len(tools) == 0 {
		heading, tools = "Most tokens", budget.Tools
	}
	for _, tool := range tools[:min(len(tools), shown)] {
		cost := fmt.Sprintf("%s %d", text.Quote(tool.Name), tool.Tokens)
		if tool.Delta != 0 {
			cost += fmt.Sprintf(" (%+d)", tool.Delta)
		}
		costs = append(costs, cost)
	}
	return heading, costs
}

func changeLabel(change audit.Change) string {
	switch {
	case change.Breaking:
		return "Breaking: "
	case change.ClaimsSafety:
		return "Claim of safety: "
	}
	return ""
}

// losses lists the categories that cost points.
func losses(score *audit.Score) []string {
	var parts []string
	for _, part := range score.Parts {
		if part.Value < 100 {
			parts = append(parts, fmt.Sprintf("%s %.2f", part.Category, part.Value))
		}
	}
	return parts
}

func baseFailureNotice(failure *audit.Failure) string {
	return "The base could not be audited, so there is no delta and every finding counts as new. At its " + string(failure.Stage) + " stage: " + failure.Message
}

const (
	notSetUpAdvice = "It has no config and has never been audited on a branch, so this does not block."
	configAdvice   = "To say how it starts, correct this and save it as `.github/mcp-referee.yml`, or run `mcp-referee init`:"
)

// steps lists a recipe for people.
func steps(recipe *audit.Recipe) []string {
	if recipe == nil {
		return nil
	}
	var lines []string
	for _, step := range [][2]string{
		{"Folder", recipe.Path}, {"Runtime", recipe.Runtime}, {"Dockerfile", recipe.Dockerfile}, {"Install", recipe.Install}, {"Build", recipe.Build},
		{"Start", recipe.Start}, {"URL", recipe.URL}, {"Placeholders", strings.Join(recipe.Placeholders, ", ")},
	} {
		if step[1] != "" && step[1] != "." {
			lines = append(lines, step[0]+": "+text.Quote(step[1]))
		}
	}
	return lines
}

const noServerAdvice = "There is no project here that builds an MCP server with a known SDK. " +
	"If there is a server, say how to start it under `servers` in `.github/mcp-referee.yml`."

func place(location *audit.Location) string {
	if location.Precision == audit.PrecisionFile {
		return location.File
	}
	return fmt.Sprintf("%s:%d", location.File, location.Line)
}

func describeFix(fix *audit.Fix) string {
	return strings.Join(slices.DeleteFunc([]string{"Fix: " + fix.Title + ".", fix.Caution, fix.Question}, func(s string) bool { return s == "" }), " ")
}

// patchLine is a fix's JSON Patch on one line.
func patchLine(fix *audit.Fix) string {
	operations := make([]string, len(fix.Patch))
	for i, op := range fix.Patch {
		value := ""
		if op.Value != nil {
			value = `,"value":` + string(op.Value)
		}
		operations[i] = fmt.Sprintf(`{"op":%s,"path":%s%s}`, jsontree.String(op.Op), jsontree.String(op.Path), value)
	}
	return string(escapeInvisible([]byte("[" + strings.Join(operations, ",") + "]")))
}
