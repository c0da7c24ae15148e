package publish

import (
	"context"
	"errors"
	"strings"

	"github.com/mcp-referee/mcp-referee/checks"
)

// Suggest adds the fixes of plan to a check that Publish completed with the plan published. The
// conclusion stays. If the check says something else by now, nothing is added.
func (p Publisher) Suggest(ctx context.Context, checkRunID int64, published, plan checks.Plan) error {
	run, err := p.checkRun(ctx, checkRunID)
	if err != nil || run.GetConclusion() != plan.Conclusion || run.GetOutput().GetTitle() != plan.Title {
		return err
	}
	if p.Memory == nil {
		p.Memory = &Memory{check: run}
	}
	// What follows the plan's own summary are the notes that Publish added.
	rest, found := strings.CutPrefix(run.GetOutput().GetSummary(), strings.TrimSpace(plan.Summary))
	if longer, also := strings.CutPrefix(run.GetOutput().GetSummary(), strings.TrimSpace(published.Summary)); also && (!found || len(longer) < len(rest)) {
		rest, found = longer, true
	}
	var result results
	if rest = strings.TrimSpace(rest); found && rest != "" {
		result.notes = strings.Split(rest, "\n\n")
	}
	result.settle("the summary comment", p.comment(ctx, plan))
	result.settle("the suggested changes", p.review(ctx, plan))
	plan.Annotations = nil
	return errors.Join(append(result.faults, p.completeCheck(ctx, checkRunID, plan, result.notes))...)
}
