package checks

import (
	"fmt"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/report"
)

// Worse reports whether the check for a is worse than the one for b.
func Worse(a, b audit.Report) bool {
	rank := map[string]int{"neutral": 1, "failure": 2}
	return rank[conclusion(a)] > rank[conclusion(b)]
}

// Overruled gives the plan with the worse verdict that its commit has in another pull request,
// since GitHub keeps one verdict for a commit. The annotations and the comment stay its own.
func (p Plan) Overruled(pull int, worse audit.Report, fileURL string) Plan {
	note := fmt.Sprintf("This commit is also the head of pull request %d, and GitHub keeps one verdict for a commit, so the check shows the worse one.", pull)
	p.Summary = fmt.Sprintf("> %s Here it is, in place of \"%s\".\n\n", note, p.Title) + report.Markdown{MaxBytes: maxBodyBytes, FileURL: fileURL}.Render(worse)
	p.Comment += "\n> " + note + "\n"
	p.Conclusion, p.Title, p.Acceptable = conclusion(worse), report.Headline(worse), Blocks(worse)
	return p
}
