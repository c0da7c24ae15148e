package main

import (
	"context"
	"fmt"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/fix"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// withDrafts is true unless fixes are written unread.
func (c *auditCommand) withDrafts() bool { return !c.Write || c.Drafts }

func (c *auditCommand) usesModel() bool { return c.Fix && c.withDrafts() && c.LLM.URL != "" }

func (c *auditCommand) wantsFix(finding audit.Finding) bool {
	return c.withDrafts() || finding.Fix != nil && finding.Fix.Question == ""
}

// planFixes words the fixes and, for a checkout, tries them.
func (c *auditCommand) planFixes(ctx context.Context, result *scan.Result, runner *sandbox.Runner, streams console) (fix.Plan, error) {
	var model fix.Model
	if c.usesModel() {
		model = c.LLM.model()
	}
	plan, err := fix.NewPlan(ctx, fix.Only(result, c.Only), model, c.wantsFix)
	if err != nil {
		return plan, err
	}
	if held := countFixes(plan.Edits(func(f audit.Finding) bool { return !c.wantsFix(f) })); held > 0 {
		streams.note("Leaving out the fixes of %s, since they are drafts, claims of safety or other questions for the author. "+
			"Read them with --fix, and apply them with --drafts.", text.Count(held, "finding"))
	}
	if !plan.Built && len(plan.Edits(c.wantsFix)) > 0 {
		plan.Result = plan.WithNotice("The source changes were not built or run, and tests were not run. `audit DIR --fix` tries them in the sandbox first.")
	}
	plan, err = plan.Try(ctx, runner, c.wantsFix)
	for _, server := range plan.Report.Servers {
		if trial := server.Trial; trial != nil && trial.TestFailure != nil {
			streams.note("%s", text.Block("The tests of "+server.Name+" do not pass without the fixes. "+trial.TestFailure.Message+"\n"+trial.TestFailure.Log))
		}
	}
	return plan, err
}

// deliverFixes gives the fixes as a diff and, with --write, applies them.
func (c *auditCommand) deliverFixes(plan fix.Plan, streams console) (diff string, err error) {
	edits := plan.Edits(c.wantsFix)
	if diff, err = plan.Diff(edits); err != nil {
		return "", err
	}
	if !c.Write {
		if c.Format == "sarif" {
			streams.note("%s", text.Block(diff))
		}
		return diff, nil
	}
	if err := plan.Apply(c.projectDir(), c.wantsFix); err != nil {
		return diff, fmt.Errorf("applying the fixes: %w", err)
	}
	streams.note("Fixed %d of the findings in the sources. The report is of the server before that.", countFixes(edits))
	return diff, nil
}

// countFixes counts a fix once, though it may take several edits.
func countFixes(edits []audit.Edit) int {
	fixed := map[string]bool{}
	for _, edit := range edits {
		for _, fingerprint := range edit.Fixes {
			fixed[fingerprint] = true
		}
	}
	return len(fixed)
}
