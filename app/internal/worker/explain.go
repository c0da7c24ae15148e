package worker

import (
	"errors"
	"fmt"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/build"
	"github.com/mcp-referee/mcp-referee/audit/checkout"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/checks/ghapi"
	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/disk"
)

var (
	errAuditTimeout = errors.New("the audit ran out of time")
	errCrashes      = errors.New("earlier attempts did not end")
)

// maxQuotedError leaves room for a long path and the cause after it.
const maxQuotedError = 2000

// explain words an error for the pull request, where the host's paths and addresses do not belong.
// It also says how many tries the error is worth.
func explain(err error, runID string, diskFull bool) (problem audit.Problem, tries int) {
	outage, down := errors.AsType[*sandbox.RegistryError](err)
	toolchain, missing := errors.AsType[*build.ToolchainError](err)
	switch {
	case errors.Is(err, checkout.ErrRefused):
		return audit.Problem{Title: "The repository cannot be checked out", Message: text.QuoteUpTo(err.Error(), maxQuotedError)}, 1
	case errors.Is(err, errAuditTimeout):
		return audit.Problem{Title: "The audit took too long",
			Message: "Building and listing all the servers took more than an hour. List fewer under `servers` in `" + config.Path + "`."}, 1
	case missing:
		return audit.Problem{Title: "The App's host lacks the server's language", Message: "The sandbox has no " + text.Quote(toolchain.Program) +
			", which is no fault of this pull request. Ask the App's operator to install it or to use the Docker sandbox, then re-run the check."}, 1
	case down:
		return audit.Problem{Title: "A package registry is down", Message: fmt.Sprintf(
			"A registry %s during the install, which is no fault of this pull request. Re-run the check once it is back. The App's log names it under run `%s`.",
			outage.Answer, runID)}, installTries
	case diskFull:
		return audit.Problem{Title: "The App's disk is full", Message: fmt.Sprintf(
			"MCP Referee's host has run out of disk, which is no fault of this pull request. Ask the App's operator to make room, then re-run the check. "+
				"The App's log has more under run `%s`.", runID)}, installTries
	}
	if tries = faultTries; ghapi.Status(err)/100 == 4 || errors.Is(err, errCrashes) {
		tries = refusedTries
	}
	step := "auditing"
	if failed, ok := errors.AsType[*stepError](err); ok {
		step = failed.step
	}
	return audit.Problem{Title: "A fault in MCP Referee", Message: fmt.Sprintf("MCP Referee failed while %s, which is no fault of this pull request. "+
		"Re-run the check. If it fails again, the App's operator finds the cause in its log under run `%s`.", step, runID)}, tries
}

// isDiskFull reports whether err comes of a full disk. It also measures the disk, since git gives its errors only as text.
func (w *Worker) isDiskFull(err error) bool {
	room, unknown := disk.Measure(w.ScratchDir)
	return errors.Is(sandbox.WithDiskFull(err), sandbox.ErrHostDiskFull) || unknown == nil && room.Lack() != "" && ghapi.Status(err) == 0
}

type stepError struct {
	step string
	err  error
}

func (e *stepError) Error() string { return e.step + ": " + e.err.Error() }
func (e *stepError) Unwrap() error { return e.err }
