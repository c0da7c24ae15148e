package report

import (
	"fmt"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
)

// Text renders a report for a terminal. It holds no escape sequence, whatever the server sent.
type Text struct {
	// Patches shows each fix's JSON Patch.
	Patches bool
}

// Render gives the report, with its headline last, where the eye lands.
func (t Text) Render(report audit.Report) string {
	var out strings.Builder
	for _, server := range report.Servers {
		t.server(&out, server)
	}
	if report.Config != "" {
		fmt.Fprintf(&out, "%s\n\n%s\n", configAdvice, text.Block(report.Config))
	}
	if report.Diff != "" {
		fmt.Fprintf(&out, "Source changes\n\n%s\n", text.Block(report.Diff))
	}
	for _, notice := range report.Notices {
		fmt.Fprintf(&out, "Note: %s\n\n", notice)
	}
	if report.Problem != nil {
		fmt.Fprintf(&out, "%s\n\n", report.Problem.Message)
	}
	if report.Verdict == audit.VerdictSkipped {
		fmt.Fprintf(&out, "%s\n\n", noServerAdvice)
	}
	return out.String() + Headline(report) + "\n"
}

func (t Text) server(out *strings.Builder, server audit.Server) {
	fmt.Fprint(out, text.Line(server.Name), ": ")
	if score := server.Score; score == nil {
		fmt.Fprintln(out, server.Outcome)
	} else {
		fmt.Fprintf(out, "score %.2f (%s)", score.Value, score.Grade)
		if score.Delta != nil {
			fmt.Fprintf(out, ", %s against the base's %.2f", signed(*score.Delta), *score.Base)
		}
		fmt.Fprintf(out, "\n  %s\n", strings.ReplaceAll(strings.Join(facts(server), ", "), "`", ""))
		if parts := losses(score); len(parts) > 0 {
			fmt.Fprintf(out, "  by category: %s\n", strings.Join(parts, ", "))
		}
	}
	for _, step := range steps(server.Recipe) {
		fmt.Fprintf(out, "  %s\n", step)
	}
	if failure := server.Failure; failure != nil {
		fmt.Fprintf(out, "  %s\n", failure.Message)
		if failure.Log != "" {
			fmt.Fprintf(out, "\n  The end of its log:\n    %s\n", strings.ReplaceAll(failure.Log, "\n", "\n    "))
		}
		for _, tried := range failure.Tried {
			fmt.Fprintf(out, "  Also tried %s\n", tried)
		}
	}
	if server.BaseFailure != nil && server.Failure == nil {
		fmt.Fprintf(out, "  %s\n", baseFailureNotice(server.BaseFailure))
	}
	fmt.Fprintln(out)

	if hasBase(server) {
		t.findings(out, "Already on the base", server.With(audit.StatusExisting))
		t.findings(out, "Fixed", server.With(audit.StatusFixed))
		t.findings(out, "New", server.With(audit.StatusNew))
	} else {
		t.findings(out, "Findings", server.Findings)
	}
	if len(server.Changes) > 0 {
		fmt.Fprintln(out, "Interface changes")
		for _, change := range server.Changes {
			fmt.Fprintf(out, "  %s\n", describeChange(change))
		}
		fmt.Fprintln(out)
	}
	for _, blocker := range server.Blockers {
		fmt.Fprintf(out, "Gate not met: %s\n\n", blocker)
	}
}

func describeChange(change audit.Change) string {
	if change.Breaking {
		return "Breaking: " + change.Message
	}
	return change.Message
}

func (t Text) findings(out *strings.Builder, heading string, findings []audit.Finding) {
	if len(findings) == 0 {
		return
	}
	fmt.Fprintf(out, "%s (%s)\n", heading, tally(findings))
	for _, finding := range findings {
		fmt.Fprintf(out, "  %-8s %s", finding.Severity, finding.Rule)
		if finding.Location != nil {
			fmt.Fprintf(out, "  %s", text.Line(place(finding.Location)))
		}
		const indent = "\n           "
		fmt.Fprint(out, indent, finding.Message)
		if fix := finding.Fix; fix != nil && t.Patches {
			fmt.Fprint(out, indent, describeFix(fix), indent, patchLine(fix))
		}
		fmt.Fprintln(out)
	}
	fmt.Fprintln(out)
}

func describeFix(fix *audit.Fix) string {
	return strings.TrimSpace("Fix: " + fix.Title + ". " + fix.Question)
}

// patchLine is a fix's JSON Patch on one line.
func patchLine(fix *audit.Fix) string {
	operations := make([]string, len(fix.Patch))
	for i, op := range fix.Patch {
		operations[i] = fmt.Sprintf(`{"op":%s,"path":%s,"value":%s}`, jsontree.String(op.Op), jsontree.String(op.Path), op.Value)
	}
	return string(escapeInvisible([]byte("[" + strings.Join(operations, ",") + "]")))
}
