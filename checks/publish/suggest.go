package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/mcp-referee/mcp-referee/checks"
)

// Suggest adds the fixes of plan to a check that Publish completed with these notes. The conclusion
// stays. If the check has another verdict by now, nothing is added.
func (p Publisher) Suggest(ctx context.Context, checkRunID int64, plan checks.Plan, notes []string) error {
	run, err := p.checkRun(ctx, checkRunID)
	if err != nil || run.GetConclusion() != plan.Conclusion || run.GetOutput().GetTitle() != plan.Title {
		return err
	}
	if p.Memory == nil {
		p.Memory = &Memory{check: run}
	}
	result := results{notes: slices.Clone(notes)}
	result.record("the summary comment", p.comment(ctx, plan))
	result.record("the suggested changes", p.review(ctx, plan))
	plan.Annotations = nil
	_, err = p.completeCheck(ctx, checkRunID, plan, result.notes)
	return errors.Join(append(result.faults, err)...)
}
