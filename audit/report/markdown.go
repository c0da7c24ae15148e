package report

import (
	"fmt"
	"math"
	"net/url"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// Markdown renders a report for a busy author: the verdict and the delta, then what the change
// broke and fixed, with old debt folded away.
type Markdown struct {
	// MaxBytes, if set, is kept by showing fewer entries of each list.
	MaxBytes int
	// FileURL, if set, is the address under which the audited commit's files can be linked.
	FileURL string
	// Patches shows each fix's JSON Patch.
	Patches bool
}

// Render gives the report as GitHub-flavoured Markdown.
func (m Markdown) Render(report audit.Report) string {
	for _, limit := range []int{math.MaxInt, 200, 100, 50, 20, 10, 5, 2, 1} {
		p := page{Markdown: m, limit: limit}
		if p.report(report); m.MaxBytes == 0 || p.out.Len() <= m.MaxBytes {
			return p.out.String()
		}
	}
	return heading(report) + "\nThe report is too long to show here. Run `mcp-referee audit` to read it.\n"
}

// page is one attempt at rendering, with at most limit entries in each list.
type page struct {
	Markdown
	limit int
	out   strings.Builder
}

func (p *page) paragraph(format string, args ...any) {
	fmt.Fprintf(&p.out, "\n"+format+"\n", args...)
}

func (p *page) fold(summary string, content func()) {
	p.paragraph("<details>\n<summary>%s</summary>", summary)
	content()
	p.paragraph("</details>")
}

func list[T any](p *page, entries []T, line func(T) string) {
	p.out.WriteByte('\n')
	for _, entry := range entries[:min(len(entries), p.limit)] {
		fmt.Fprintf(&p.out, "- %s\n", line(entry))
	}
	if hidden := len(entries) - p.limit; hidden > 0 {
		fmt.Fprintf(&p.out, "- …and %d more, which `mcp-referee audit` lists.\n", hidden)
	}
}

func heading(report audit.Report) string {
	icon := "❌"
	switch {
	case report.Verdict == audit.VerdictPass:
		icon = "✅"
	case report.Verdict == audit.VerdictSkipped || report.Verdict == audit.VerdictAccepted || report.NotSetUp():
		icon = "➖"
	}
	return "### " + icon + " " + Headline(report) + "\n"
}

func (p *page) report(report audit.Report) {
	p.out.WriteString(heading(report))
	if report.Verdict == audit.VerdictAccepted {
		p.paragraph("What follows would block. It is accepted for this commit and base, and for as long as nothing is added to it.")
	}
	if report.Problem != nil {
		p.paragraph("%s", Prose(report.Problem.Message))
	}
	if report.Verdict == audit.VerdictSkipped {
		p.paragraph("%s", noServerAdvice)
	}
	for i, server := range report.Servers {
		if i > 0 {
			p.paragraph("---")
		}
		p.server(server)
	}
	if p.hasRoomFor(report.Config) {
		p.paragraph("%s", configAdvice)
		p.out.WriteString("\n" + Fence("yaml", text.Block(report.Config)))
	}
	if p.hasRoomFor(report.Diff) {
		p.fold("More fixes, as a patch for <code>git apply</code>", func() {
			p.paragraph("Read it first: descriptions may be drafts, and only you know whether a tool is read-only.")
			if text.Block(report.Diff) != report.Diff {
				p.paragraph("Carriage returns, invisible characters and secrets cannot be shown here, " +
					"so use `mcp-referee audit --fix --write --drafts` instead.")
			}
			p.out.WriteString("\n" + Fence("diff", text.Block(report.Diff)))
		})
	}
	for _, notice := range report.Notices {
		p.paragraph("> %s", Prose(notice))
	}
	if report.PolicyOrigin != "" {
		p.paragraph("<sub>%s</sub>", Prose(report.PolicyOrigin))
	}
}

// hasRoomFor is for a file, which cannot be shortened and so may take only a part of the room.
func (p *page) hasRoomFor(file string) bool {
	return file != "" && (p.MaxBytes == 0 || len(file) < p.MaxBytes/3)
}

func (p *page) server(server audit.Server) {
	name := "**" + text.Quote(server.Name) + "**"
	switch score := server.Score; {
	case server.Failure != nil:
		p.failure(name, server.Failure)
		if server.NotSetUp {
			p.paragraph("%s", notSetUpAdvice)
		}
	case score == nil:
		p.paragraph("%s was removed.", name)
	case score.Delta == nil:
		p.paragraph("%s scores **%.2f** (%s).", name, score.Value, score.Grade)
	default:
		p.paragraph("%s scores **%.2f** (%s): **%s** against the base's %.2f.", name, score.Value, score.Grade, signed(*score.Delta), *score.Base)
	}
	for _, blocker := range server.Blockers {
		p.paragraph("**Blocked:** %s", Prose(blocker))
	}
	if server.BaseFailure != nil && server.Failure == nil {
		p.paragraph("> %s", Prose(baseFailureNotice(server.BaseFailure)))
	}

	if fresh := server.With(audit.StatusNew); len(fresh) > 0 {
		title := "Findings"
		if hasBase(server) {
			title = "New in this change"
		}
		p.paragraph("#### %s (%d)", title, len(fresh))
		list(p, fresh, p.finding)
	}
	p.contracts(server)
	if fixed := server.With(audit.StatusFixed); len(fixed) > 0 {
		p.paragraph("#### Fixed by this change (%d)", len(fixed))
		list(p, fixed, fixedFinding)
	}
	if len(server.Changes) > 0 {
		p.paragraph("#### Interface changes (%d)", len(server.Changes))
		list(p, server.Changes, p.change)
	}
	p.fixes(server)
	if old := oldDebt(server); len(old) > 0 {
		p.fold("Already on the base, and not blocking: "+tally(old), func() { list(p, old, p.finding) })
	}
	p.details(server)
}

func (p *page) fixes(server audit.Server) {
	if trial := Trial(server); trial != "" {
		p.paragraph("#### Fixes")
		p.paragraph("%s", Prose(trial))
	}
	if failed := withheld(server); len(failed) > 0 {
		p.fold(fmt.Sprintf("Fixes that failed their trial (%d)", len(failed)), func() { list(p, failed, Prose) })
	}
	if subjects := needsAuthor(server); len(subjects) > 0 && (p.Patches || server.Trial != nil) {
		p.fold(fmt.Sprintf("%s (%d)", needsAuthorHeading, len(subjects)), func() { list(p, subjects, Prose) })
	}
}

// change shortens a diff along with the lists, and says by how much.
func (p *page) change(change audit.Change) string {
	const linesForEachEntry = 4
	line := Prose(change.Message)
	if label := changeLabel(change); label != "" {
		line = "**" + strings.TrimSpace(label) + "** " + line
	}
	if change.Diff == "" {
		return line
	}
	diff := strings.Split(strings.TrimSuffix(text.Verbatim(change.Diff), "\n"), "\n")
	if shown := min(p.limit, len(diff)) * linesForEachEntry; shown < len(diff) {
		diff = append(diff[:shown], fmt.Sprintf("@@ %s not shown; `mcp-referee audit --base REF` shows all @@", text.Count(len(diff)-shown, "more line")))
	}
	return line + inListItem(Fence("diff", strings.Join(diff, "\n")))
}

func inListItem(block string) string {
	return strings.ReplaceAll("\n"+strings.TrimSuffix(block, "\n"), "\n", "\n  ")
}

func (p *page) failure(name string, failure *audit.Failure) {
	p.paragraph("%s failed at the **%s** stage, so it has no score. %s", name, failure.Stage, Prose(failure.Message))
	switch {
	case failure.Log != "":
		p.paragraph("The end of its log:")
		lines := strings.Split(failure.Log, "\n")
		p.out.WriteString("\n" + Fence("text", text.Block(strings.Join(lines[max(0, len(lines)-p.limit):], "\n"))))
	case failure.Stage != audit.StageDetect:
		p.paragraph("It printed nothing.")
	}
	if len(failure.Tried) > 0 {
		p.paragraph("Also tried:")
		list(p, failure.Tried, Prose)
	}
}

func (p *page) details(server audit.Server) {
	var lines []string
	if server.Score != nil {
		lines = append(lines, "Figures: "+strings.Join(facts(server), ", "))
		if parts := losses(server.Score); len(parts) > 0 {
			lines = append(lines, "Score by category: "+strings.Join(parts, ", "))
		}
		if heading, costs := notableCosts(server.Budget); len(costs) > 0 {
			lines = append(lines, heading+": "+strings.Join(costs, ", "))
		}
	}
	lines = append(lines, steps(server.Recipe)...)
	if len(lines) > 0 {
		p.fold("How it was audited", func() {
			p.out.WriteByte('\n')
			for _, line := range lines {
				fmt.Fprintf(&p.out, "- %s\n", Prose(line))
			}
		})
	}
}

func (p *page) finding(finding audit.Finding) string {
	line := Finding(finding)
	if location := finding.Location; location != nil {
		where := text.Quote(place(location))
		if p.FileURL != "" {
			where = fmt.Sprintf("[%s](%s/%s#L%d)", where, p.FileURL, escapePath(location.File), location.Line)
		}
		line += " · " + where
	}
	if fix := finding.Fix; fix != nil && p.Patches {
		if line += "\n  " + Prose(describeFix(fix)); len(fix.Patch) > 0 {
			line += inListItem(Fence("json", patchLine(fix)))
		}
	}
	return line
}

// Finding is a finding as one line of Markdown, without its location.
func Finding(finding audit.Finding) string {
	label := "🔵 **Info**"
	switch finding.Severity {
	case audit.Error:
		label = "🔴 **Error**"
	case audit.Warning:
		label = "🟡 **Warning**"
	default:
	}
	return fmt.Sprintf("%s: %s · `%s`", label, Prose(finding.Message), finding.Rule)
}

// fixedFinding names the place, since the message would ask for what has just been done.
func fixedFinding(finding audit.Finding) string {
	line := "`" + finding.Rule + "`"
	if finding.Name != "" {
		line += " on " + string(finding.Kind) + " " + text.Quote(finding.Name)
	}
	if finding.Pointer != "" {
		line += " at " + text.Quote(finding.Pointer)
	}
	return line
}

func escapePath(file string) string {
	segments := strings.Split(file, "/")
	for i, segment := range segments {
		segments[i] = strings.ReplaceAll(url.PathEscape(segment), ":", "%3A")
	}
	return strings.Join(segments, "/")
}
