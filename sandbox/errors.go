package sandbox

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/guest"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/tree"
)

// ErrUnavailable is wrapped by New when the host has no working sandbox.
var ErrUnavailable = errors.New("no sandbox is available")

// ErrNoImages is wrapped by Open for a Dockerfile on a back end other than Docker.
var ErrNoImages = errors.New("only the docker sandbox can build a Dockerfile")

// ErrNotRunnable is wrapped by Start when a sandbox works, but lacks the command's program or folder.
var ErrNotRunnable = guest.ErrNotRunnable

// ErrDamaged is wrapped by Open for an archive that is not as Save wrote it.
var ErrDamaged = tree.ErrDamaged

// ErrHostDiskFull is wrapped for work that failed while the host's disk was full. A workspace
// that reaches its own limit gives a LimitError instead.
var ErrHostDiskFull = errors.New("the host's disk is full")

// RegistryError reports work that failed while an allowed registry was down.
type RegistryError = egress.Outage

// ExitError reports a command that ended with a status other than 0, or was
// killed by a signal.
type ExitError struct {
	// Code is the exit status. After a signal it is 128 plus the signal's
	// number, as in a shell.
	Code int
	// Signal is the signal that killed the command, or 0.
	Signal syscall.Signal
}

func (e *ExitError) Error() string {
	if e.Signal != 0 {
		return fmt.Sprintf("killed by signal %d (%s)", int(e.Signal), e.Signal)
	}
	return fmt.Sprintf("exit status %d", e.Code)
}

func exitError(status syscall.WaitStatus) error {
	switch {
	case status.Signaled():
		return killedBy(status.Signal())
	case status.ExitStatus() != 0:
		return &ExitError{Code: status.ExitStatus()}
	default:
		return nil
	}
}

func killedBy(signal syscall.Signal) *ExitError {
	return &ExitError{Code: 128 + int(signal), Signal: signal}
}

// Limit names a resource that a command can run out of.
type Limit string

// The limits that end a command. The CPU limit only slows it down.
const (
	LimitMemory    Limit = "memory"
	LimitProcesses Limit = "processes"
	LimitDisk      Limit = "disk"
)

// LimitError reports a command that reached one of its Limits.
type LimitError struct {
	Limit Limit
	// Value is the limit that was reached: bytes, or a number of processes.
	Value int64
}

func (e *LimitError) Error() string {
	if e.Limit == LimitProcesses {
		return fmt.Sprintf("reached the sandbox's limit of %d processes and threads", e.Value)
	}
	return fmt.Sprintf("reached the sandbox's %s limit of %s", e.Limit, formatBytes(e.Value))
}

// IsHostFault reports whether err is ErrHostDiskFull or a *RegistryError: a cause
// for which no repository is to blame, and which may pass.
func IsHostFault(err error) bool {
	_, down := errors.AsType[*RegistryError](err)
	return down || errors.Is(err, ErrHostDiskFull)
}

// WithDiskFull makes the error of a write that found no room wrap ErrHostDiskFull.
func WithDiskFull(err error) error {
	if (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) && !errors.Is(err, ErrHostDiskFull) {
		return fmt.Errorf("%w: %w", ErrHostDiskFull, err)
	}
	return err
}

// withEngineDiskFull is WithDiskFull for a Docker engine's errors, which are only text. The
// system's words come last, after any that a repository chose.
func withEngineDiskFull(err error) error {
	if err != nil && !errors.Is(err, ErrHostDiskFull) && strings.HasSuffix(strings.TrimSuffix(err.Error(), ": unknown"), ": "+syscall.ENOSPC.Error()) {
		return fmt.Errorf("%w: %.500s", ErrHostDiskFull, err.Error())
	}
	return WithDiskFull(err)
}

// jobEnd is how a job ended.
type jobEnd struct {
	err  error
	took time.Duration
}

func asRegistryError(outage *egress.Outage) error {
	if outage == nil {
		return nil
	}
	return outage
}
