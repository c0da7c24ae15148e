package publish

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/checks"
)

const categoryPrefix = "mcp-referee/"

// closeFormerAlerts closes the alerts on the branch Ref of servers that were removed or renamed,
// which no later upload would replace. It does nothing unless the plan has SARIF for every server.
func (p Publisher) closeFormerAlerts(ctx context.Context, plan checks.Plan) error {
	if !strings.HasPrefix(p.Ref, "refs/heads/") || !plan.Standing.Complete || len(plan.SARIF) != len(plan.Standing.Servers) {
		return nil
	}
	seen, err := categoriesIn(plan.SARIF)
	if err != nil {
		return err
	}
	// The newest come first, and a server that has just gone is among them.
	analyses, _, err := p.Client.CodeScanning.ListAnalysesForRepo(ctx, p.Owner, p.Repo,
		&github.AnalysesListOptions{Ref: &p.Ref, ListOptions: github.ListOptions{PerPage: 100}})
	for _, analysis := range analyses {
		server, ours := strings.CutPrefix(analysis.GetCategory(), categoryPrefix)
		// A workflow that uploads the command line's SARIF has categories of the same form.
		if !ours || seen[analysis.GetCategory()] || strings.HasPrefix(analysis.GetAnalysisKey(), ".github/workflows/") {
			continue
		}
		if seen[analysis.GetCategory()] = true; analysis.GetResultsCount() > 0 && err == nil {
			err = p.closeAlerts(ctx, server)
		}
	}
	if refusal(err) != 0 {
		return nil // Code scanning is off, or has no analysis yet.
	}
	return err
}

func (p Publisher) closeAlerts(ctx context.Context, server string) error {
	empty, err := report.SARIF(audit.Report{Servers: []audit.Server{{Name: server, Outcome: audit.OutcomeAudited}}})
	if err == nil {
		_, err = p.upload(ctx, string(empty))
	}
	return err
}

func categoriesIn(files []string) (map[string]bool, error) {
	categories := map[string]bool{}
	for _, file := range files {
		var log struct {
			Runs []struct{ AutomationDetails struct{ ID string } }
		}
		if err := json.Unmarshal([]byte(file), &log); err != nil {
			return nil, err
		}
		for _, run := range log.Runs {
			categories[strings.TrimSuffix(run.AutomationDetails.ID, "/")] = true
		}
	}
	return categories, nil
}
