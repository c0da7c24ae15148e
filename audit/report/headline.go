package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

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
	switch breaking := countBreaking(report.Servers); {
	case len(fresh) == 0 && breaking > 0 && report.Verdict != audit.VerdictPass:
		details[1] = text.Count(breaking, "breaking change")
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

func countBreaking(servers []audit.Server) (count int) {
	for _, server := range servers {
		for _, change := range server.Changes {
			if change.Breaking {
				count++
			}
		}
	}
	return count
}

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

func stageFailed(stage audit.Stage) string {
	switch stage {
	case audit.StageDetect:
		return "there is no recipe to start the server"
	default:
		return "the server failed at the " + string(stage) + " stage"
	}
}
