package publish

import (
	"context"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/checks"
)

// configuration is what an upload replaces the alerts of.
type configuration struct{ tool, category string }

// closeFormerAlerts closes the alerts on the branch Ref that no later upload would replace: those of servers that were
// removed or renamed, and those under another name of the tool. It does nothing unless the plan has SARIF for every server.
func (p Publisher) closeFormerAlerts(ctx context.Context, plan checks.Plan) error {
	if !strings.HasPrefix(p.Ref, "refs/heads/") || !plan.Standing.Complete || len(plan.Categories) != len(plan.Standing.Servers) {
		return nil
	}
	seen := map[configuration]bool{}
	for _, category := range plan.Categories {
		seen[configuration{report.SARIFTool, category}] = true
	}
	// The newest come first, and a server that has just gone is among them.
	analyses, _, err := p.Client.CodeScanning.ListAnalysesForRepo(ctx, p.Owner, p.Repo,
		&github.AnalysesListOptions{Ref: &p.Ref, ListOptions: github.ListOptions{PerPage: 100}})
	for _, analysis := range analyses {
		server, ours := strings.CutPrefix(analysis.GetCategory(), report.SARIFCategoryPrefix)
		found := configuration{analysis.GetTool().GetName(), analysis.GetCategory()}
		// A workflow that uploads the command line's SARIF has categories of the same form.
		if !ours || seen[found] || strings.HasPrefix(analysis.GetAnalysisKey(), ".github/workflows/") {
			continue
		}
		if seen[found] = true; analysis.GetResultsCount() > 0 && err == nil {
			err = p.closeAlerts(ctx, found.tool, server)
		}
	}
	if refusal(err) != 0 {
		return nil // Code scanning is off, or has no analysis yet.
	}
	return err
}

func (p Publisher) closeAlerts(ctx context.Context, tool, server string) error {
	empty, err := report.SARIF{Tool: tool}.Render(audit.Report{Servers: []audit.Server{{Name: server, Outcome: audit.OutcomeAudited}}})
	if err == nil {
		_, err = p.upload(ctx, string(empty))
	}
	return err
}
