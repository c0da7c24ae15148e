package main

import (
	"context"
	"fmt"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// withDrafts is true unless fixes are written unread.
func (c *auditCommand) withDrafts() bool { return !c.Write || c.Drafts }

func (c *auditCommand) usesModel() bool { return c.Fix && c.withDrafts() && c.LLM.URL != "" }

func (c *auditCommand) wantsFix(finding audit.Finding) bool {
	return c.withDrafts() || finding.Fix != nil && finding.Fix.Question == ""
}

// prepareFixes words the fixes and, for a checkout, tries them. runner is nil for anything else.
func (c *auditCommand) prepareFixes(ctx context.Context, result *scan.Result, runner *sandbox.Runner, streams console) error {
	if c.usesModel() {
		if err := result.Reword(ctx, c.LLM.model(), c.wantsFix); err != nil {
			return err
		}
	}
	if held := countFixes(result.Edits(func(f audit.Finding) bool { return !c.wantsFix(f) })); held > 0 {
		streams.note("Leaving out the fixes of %d findings, which are drafts, claims of safety or other questions for the author. Read them with --fix, and apply them with --drafts.", held)
	}
	if runner == nil || c.Source != "" {
		if len(result.Edits(c.wantsFix)) > 0 {
			result.Report.Notices = append(result.Report.Notices, "The source changes were not built or run. `audit DIR --fix` tries them in the sandbox first.")
		}
		return nil
	}
	return result.Prove(ctx, runner, c.wantsFix)
}

func (c *auditCommand) fix(result *scan.Result, streams console) (err error) {
	edits := result.Edits(c.wantsFix)
	if result.Report.Diff, err = result.Diff(edits); err != nil {
		return err
	}
	if !c.Write {
		if c.Format == "sarif" {
			streams.note("%s", report.Printable(result.Report.Diff))
		}
		return nil
	}
	if err := scan.Write(c.projectDir(), edits); err != nil {
		return fmt.Errorf("applying the fixes: %w", err)
	}
	streams.note("Fixed %d of the findings in the sources. The report is of the server before that.", countFixes(edits))
	return nil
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
