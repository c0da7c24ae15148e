package report

import (
	"fmt"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// Text renders a report for a terminal. It holds no escape sequence that the server sent.
type Text struct {
	// Patches shows each fix's JSON Patch.
	Patches bool
	// Color adds escape sequences of our own.
	Color bool
	// Width, if set, is the column at which sentences are wrapped.
	Width int
}

// Render gives the report, with each scorecard after its findings and the headline last, where the eye lands.
func (t Text) Render(report audit.Report) string {
	s := &screen{Text: t}
	for _, server := range report.Servers {
		s.server(server)
	}
	if report.Config != "" {
		s.printf("%s\n\n%s\n", configAdvice, text.Block(report.Config))
	}
	if report.Diff != "" {
		s.printf("%s\n\n", s.styled(bold, "Source changes"))
		s.diff("", report.Diff)
		s.printf("\n")
	}
	for _, notice := range report.Notices {
		s.paragraph("Note: " + notice)
	}
	if report.Problem != nil {
		s.paragraph(report.Problem.Message)
	}
	if report.Verdict == audit.VerdictSkipped {
		s.paragraph(noServerAdvice)
	}
	verdict := red
	if report.Verdict == audit.VerdictPass {
		verdict = green
	}
	s.printf("%s\n", s.styled(bold+";"+verdict, Headline(report)))
	return s.out.String()
}

func (s *screen) server(server audit.Server) {
	if hasBase(server) {
		s.findings("Already on the base", oldDebt(server))
		s.findings("Fixed", server.With(audit.StatusFixed))
		s.findings("New", server.With(audit.StatusNew))
		s.findings(oldBreachesHeading, oldBreaches(server))
	} else {
		s.findings("Findings", server.Findings)
	}
	s.contracts(server)
	s.changes(server.Changes)
	if s.Patches {
		s.list(needsAuthorHeading, needsAuthor(server))
	}
	s.list("Fixes that failed their trial", withheld(server))
	if trial := Trial(server); trial != "" {
		s.paragraph(trial)
	}
	s.scorecard(server)
	for _, step := range steps(server.Recipe) {
		s.sentence("  ", step)
	}
	if failure := server.Failure; failure != nil {
		s.sentence("  ", failure.Message)
		if failure.Log != "" {
			s.printf("\n  The end of its log:\n    %s\n", strings.ReplaceAll(text.Block(failure.Log), "\n", "\n    "))
		}
		for _, tried := range failure.Tried {
			s.sentence("  ", "Also tried "+tried)
		}
	}
	if server.BaseFailure != nil && server.Failure == nil {
		s.sentence("  ", baseFailureNotice(server.BaseFailure))
	}
	s.printf("\n")
	for _, blocker := range server.Blockers {
		s.paragraph("Gate not met: " + blocker)
	}
}

func (s *screen) scorecard(server audit.Server) {
	name, score := s.styled(bold, text.Line(server.Name)), server.Score
	if score == nil {
		s.printf("%s: %s\n", name, s.styled(red, string(server.Outcome)))
		return
	}
	s.printf("%s: %s", name, s.styled(bold+";"+scoreStyle(score.Value), fmt.Sprintf("score %.2f (%s)", score.Value, score.Grade)))
	if score.Delta != nil {
		s.printf(", %s against the base's %.2f", signed(*score.Delta), *score.Base)
	}
	s.printf("\n")
	const cells = 20
	for _, part := range score.Parts {
		if part.Value == 100 && part.Category == audit.CategoryContract && len(guarantees(server, audit.GuaranteeHeld)) == 0 {
			continue // Most servers have none to keep.
		}
		filled := min(max(int(part.Value*cells/100), 0), cells)
		s.printf("  %-9s %s%s %6.2f\n", part.Category, s.styled(scoreStyle(part.Value), strings.Repeat("█", filled)),
			s.styled(faint, strings.Repeat("░", cells-filled)), part.Value)
	}
	s.sentence("  ", strings.ReplaceAll(strings.Join(facts(server), ", "), "`", ""))
	if heading, costs := notableCosts(server.Budget); len(costs) > 0 {
		s.sentence("  ", heading+": "+strings.ReplaceAll(strings.Join(costs, ", "), "`", ""))
	}
}

func scoreStyle(value float64) style {
	switch {
	case value >= 90:
		return green
	case value >= 70:
		return yellow
	}
	return red
}

func (s *screen) changes(changes []audit.Change) {
	if len(changes) == 0 {
		return
	}
	s.printf("%s\n", s.styled(bold, "Interface changes"))
	for _, change := range changes {
		s.sentence("  ", changeLabel(change)+change.Message)
		s.diff("    ", change.Diff)
	}
	s.printf("\n")
}

func (s *screen) list(heading string, sentences []string) {
	if len(sentences) == 0 {
		return
	}
	s.printf("%s (%d)\n", s.styled(bold, heading), len(sentences))
	for _, sentence := range sentences {
		s.sentence("  ", sentence)
	}
	s.printf("\n")
}

const findingIndent = "           "

func (s *screen) findings(heading string, findings []audit.Finding) {
	if len(findings) == 0 {
		return
	}
	s.printf("%s (%s)\n", s.styled(bold, heading), tally(findings))
	for _, finding := range findings {
		s.printf("  %s %s", s.styled(severityStyle(finding), fmt.Sprintf("%-8s", finding.Severity)), s.styled(bold, finding.Rule))
		if finding.Location != nil {
			s.printf("  %s", s.styled(cyan, text.Line(place(finding.Location))))
		}
		s.printf("\n")
		s.sentence(findingIndent, finding.Message)
		// Old debt is only listed.
		if finding.Excerpt != nil && finding.Location != nil && finding.IsRaised() {
			s.excerpt(finding.Location.Line, *finding.Excerpt, severityStyle(finding))
		}
		if fix := finding.Fix; fix != nil && s.Patches {
			s.sentence(findingIndent, describeFix(fix))
			if len(fix.Patch) > 0 {
				s.printf("%s%s\n", findingIndent, s.styled(faint, patchLine(fix)))
			}
		}
	}
	s.printf("\n")
}

func severityStyle(finding audit.Finding) style {
	switch {
	case finding.Status == audit.StatusFixed:
		return green
	case finding.Severity == audit.Error:
		return red
	case finding.Severity == audit.Warning:
		return yellow
	}
	return blue
}

func (s *screen) excerpt(line int, excerpt audit.Excerpt, mark style) {
	before, marked := text.Line(excerpt.Before), text.Line(excerpt.Marked)
	gutter := func(label string) string {
		return s.styled(faint, fmt.Sprintf("%*s │ ", len(findingIndent)-1, label))
	}
	s.printf("%s%s%s%s\n", gutter(fmt.Sprint(line)), before, marked, text.Line(excerpt.After))
	if marked != "" {
		s.printf("%s%s%s\n", gutter(""), strings.Repeat(" ", columns(before)), s.styled(mark, strings.Repeat("^", columns(marked))))
	}
}
