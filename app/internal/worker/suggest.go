package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/checks"
)

func isNew(finding audit.Finding) bool { return finding.Status == audit.StatusNew }

// fixable reports whether a result is worth a second job, to word and try its fixes.
func (w *Worker) fixable(result *scan.Result) bool {
	return len(result.Edits(isNew)) > 0 || w.Model.URL != "" && slices.ContainsFunc(result.Report.Servers, func(s audit.Server) bool {
		return slices.ContainsFunc(s.With(audit.StatusNew), func(f audit.Finding) bool { return f.Category == audit.CategoryDocs })
	})
}

// suggest adds the fixes that hold to a completed check. It audits the commit again, which the
// cache makes quick, so that nothing has to be kept between the two jobs.
func (w *Worker) suggest(ctx context.Context, a *attempt) error {
	a.Rerun, a.publisher.Base = false, a.Pull.BaseRef
	if current, err := w.isCurrent(ctx, a); !current {
		return err
	}
	var published, plan checks.Plan
	err := w.inScratch(ctx, func(ctx context.Context, dir string) error {
		result, policy, err := w.audit(ctx, a, dir)
		if err != nil {
			return err
		}
		input := w.planInput(a, result, policy)
		if published, err = checks.NewPlan(input); err != nil {
			return err
		}
		if err := errors.Join(result.Reword(ctx, w.Model, isNew), result.Prove(ctx, w.Sandbox, isNew)); err != nil {
			return err
		}
		input.Report, input.Edits, input.Patch = result.Report, result.Edits(isNew), result.Diff
		if input.Diff, err = a.publisher.Diff(ctx); err != nil {
			a.log.Warn("the diff could not be read, so all fixes go into the summary", "error", err)
		}
		plan, err = checks.NewPlan(input)
		return errors.Join(err, ctx.Err())
	})
	if err != nil {
		return err
	}
	unlock := w.publishing.lock(a.Repo.ID, a.Pull.Number)
	defer unlock()
	if current, err := w.isCurrent(ctx, a); !current {
		return err
	}
	if err := a.publisher.Suggest(ctx, a.CheckRunID, published, plan); err != nil {
		return err
	}
	a.log.Info("fixes published", "suggestions", len(plan.Suggestions))
	return nil
}

func (w *Worker) isCurrent(ctx context.Context, a *attempt) (current bool, err error) {
	if a.publisher.Superseded, err = w.Store.Superseded(ctx, a.Run); err != nil {
		return false, err
	}
	return a.publisher.IsCurrent(ctx)
}
