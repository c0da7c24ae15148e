package sandbox

import (
	"errors"
	"fmt"
	"syscall"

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
type RegistryError struct {
	// Host is the registry's host, with its port unless that is 443.
	Host string
	// Answer completes a sentence about the registry, as in "answered 503 Service Unavailable"
	// or "refused the connection". None of it is the command's or the registry's own text.
	Answer string
}

func (e *RegistryError) Error() string {
	return fmt.Sprintf("the package registry %s %s", e.Host, e.Answer)
}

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
