package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/checkout"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/checks"
)

const (
	auditTimeout = time.Hour
	// patientAttempts is how often a fault of ours is retried before the check says so.
	patientAttempts = 3
	// lastAuditAttempt stops an audit that takes the whole process down from doing so for ever.
	lastAuditAttempt = MaxAttempts - 4
)

// outcome is an audit's report and what is to be published for it.
type outcome struct {
	report audit.Report
	plan   storedPlan
}

type storedPlan struct {
	checks.Plan
	// Fixable means that there are fixes to try once the check is complete.
	Fixable bool `json:"fixable,omitempty"`
}

// decide audits the commit and stores the outcome. A fault that retries do not mend becomes a
// failed check, since a check that never ends blocks without saying why.
func (w *Worker) decide(ctx context.Context, a *attempt) (storedPlan, error) {
	result, err := outcome{}, errors.New("earlier attempts did not end")
	if a.number <= lastAuditAttempt {
		err = w.inScratch(ctx, func(ctx context.Context, dir string) (err error) {
			result, err = w.auditAndPlan(ctx, a, dir)
			return err
		})
	}
	if err != nil {
		problem, final := explain(err, a)
		if ctx.Err() != nil || !final && a.number < patientAttempts {
			return storedPlan{}, err
		}
		a.log.Error("the commit could not be audited", "error", err)
		if result, err = stopped(problem, a); err != nil {
			return storedPlan{}, err
		}
	}
	encodedReport, reportErr := report.JSON(result.report)
	encodedPlan, planErr := json.Marshal(result.plan)
	if err := errors.Join(reportErr, planErr); err != nil {
		return storedPlan{}, err
	}
	return result.plan, w.Store.SetOutcome(ctx, a.Run, encodedReport, encodedPlan)
}

var errAuditTimeout = errors.New("the audit ran out of time")

// explain words an error for the pull request, where the host's paths and addresses do not belong.
func explain(err error, a *attempt) (problem audit.Problem, final bool) {
	switch {
	case errors.Is(err, checkout.ErrRefused):
		return audit.Problem{Title: "The repository cannot be checked out", Message: "`" + strings.ReplaceAll(err.Error(), "`", "'") + "`"}, true
	case errors.Is(err, errAuditTimeout):
		return audit.Problem{Title: "The audit took too long",
			Message: "Building and listing all the servers took more than an hour. List fewer under `servers` in `" + config.Path + "`."}, true
	}
	step := "auditing"
	if failed, ok := errors.AsType[*stepError](err); ok {
		step = failed.step
	}
	return audit.Problem{Title: "A fault in MCP Referee", Message: fmt.Sprintf(
		"MCP Referee failed while %s, which is no fault of this pull request. Re-run the check. If it fails again, the App's operator finds the cause in its log under run `%s`.", step, a.ID)}, false
}

type stepError struct {
	step string
	err  error
}

func (e *stepError) Error() string { return e.step + ": " + e.err.Error() }
func (e *stepError) Unwrap() error { return e.err }

func stopped(problem audit.Problem, a *attempt) (outcome, error) {
	plan, err := checks.NewPlan(checks.Input{Report: problem.Report(), Commit: a.Pull.HeadSHA})
	return outcome{problem.Report(), storedPlan{Plan: plan}}, err
}

// inScratch gives work a folder and a deadline, and turns its panic into an error.
func (w *Worker) inScratch(ctx context.Context, work func(ctx context.Context, dir string) error) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, auditTimeout, errAuditTimeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		} else if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	dir, err := os.MkdirTemp(w.ScratchDir, "run-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return work(ctx, dir)
}
