// Package report renders an audit for people and for programs.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
)

// JSON renders the report for programs.
func JSON(report audit.Report) ([]byte, error) { return encode(report) }

func encode[T any](document T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return nil, err
	}
	return escapeInvisible(secret.MaskJSON(out.Bytes())), nil
}

// escapeInvisible escapes what encoding/json lets through but a terminal would act on.
func escapeInvisible(document []byte) []byte {
	var escaped []byte
	copied := 0
	for at := text.PlainPrefix(document); at < len(document); at += text.PlainPrefix(document[at:]) {
		r, size := utf8.DecodeRune(document[at:])
		if text.Invisible(r) {
			escaped, copied = append(escaped, document[copied:at]...), at+size
			for _, unit := range utf16.AppendRune(nil, r) {
				escaped = fmt.Appendf(escaped, `\u%04x`, unit)
			}
		}
		at += size
	}
	if escaped == nil {
		return document
	}
	return append(escaped, document[copied:]...)
}

// Headline is the verdict and the delta in one short line that holds no text from the repository.
func Headline(report audit.Report) string {
	switch {
	case report.Verdict == audit.VerdictAccepted:
		return "Accepted by " + report.AcceptedBy
	case report.Problem != nil:
		return "Not audited: " + strings.ToLower(report.Problem.Title[:1]) + report.Problem.Title[1:]
	case report.Verdict == audit.VerdictSkipped:
		return "No MCP server found"
	case report.NotSetUp():
		return "Not set up"
	}
	if i := slices.IndexFunc(report.Servers, func(s audit.Server) bool { return s.Failure != nil && !s.NotSetUp }); i >= 0 {
		return "Not audited: " + stageFailed(report.Servers[i].Failure.Stage)
	}
	var fresh []audit.Finding
	fixed := 0
	for _, server := range report.Servers {
		fresh, fixed = append(fresh, server.With(audit.StatusNew)...), fixed+len(server.With(audit.StatusFixed))
	}
	compared := slices.ContainsFunc(report.Servers, hasBase)
	details := []string{scoreHeadline(report.Servers), tally(fresh)}
	switch {
	case len(fresh) == 0 && compared:
		details[1] = "nothing new"
	case compared:
		details[1] = "new: " + details[1]
	}
	details = append(details, contractHeadlines(report.Servers)...)
	if fixed > 0 {
		details = append(details, fmt.Sprintf("%d fixed", fixed))
	}
	if slices.ContainsFunc(report.Servers, func(s audit.Server) bool { return s.Outcome == audit.OutcomeRemoved }) {
		details = []string{"a server was removed"}
	}
	if report.Verdict != audit.VerdictPass {
		return "Failed: " + strings.Join(details, " · ")
	}
	return "Passed: " + strings.Join(details, " · ")
}

func hasBase(server audit.Server) bool { return server.Score != nil && server.Score.Delta != nil }

// scoreHeadline speaks of the server that lost most or, failing that, scores least.
func scoreHeadline(servers []audit.Server) string {
	var worst *audit.Score
	delta := func(s *audit.Score) float64 {
		if s.Delta == nil {
			return 0
		}
		return *s.Delta
	}
	for _, server := range servers {
		if s := server.Score; s != nil && (worst == nil || delta(s) < delta(worst) || delta(s) == delta(worst) && s.Value < worst.Value) {
			worst = s
		}
	}
	if worst == nil {
		return ""
	}
	line := fmt.Sprintf("score %.2f (%s)", worst.Value, worst.Grade)
	if worst.Delta != nil {
		line += ", " + signed(*worst.Delta)
	}
	if len(servers) > 1 {
		line += fmt.Sprintf(" for the worst of %d servers", len(servers))
	}
	return line
}

func signed(delta float64) string {
	if delta == 0 {
		return "unchanged"
	}
	return fmt.Sprintf("%+.2f", delta)
}

func stageFailed(stage audit.Stage) string {
	switch stage {
	case audit.StageDetect:
		return "there is no recipe to start the server"
	default:
		return "the server failed at the " + string(stage) + " stage"
	}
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

// notableCosts lists the tools whose cost changed most or, if none did, the dearest.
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

const noServerAdvice = "There is no project here that builds an MCP server with a known SDK. If there is a server, say how to start it under `servers` in `.github/mcp-referee.yml`."

func place(location *audit.Location) string {
	if location.Precision == audit.PrecisionFile {
		return location.File
	}
	return fmt.Sprintf("%s:%d", location.File, location.Line)
}
