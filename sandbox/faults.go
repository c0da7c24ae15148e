package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
)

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

// ending is how a job ended.
type ending struct {
	err  error
	took time.Duration
}

// outage returns the *RegistryError for what a command's closed proxy saw, or nil. proxy may be nil.
func (e ending) outage(proxy *egress.Proxy) error {
	if proxy == nil {
		return nil
	}
	patience := egress.Patience
	if errors.Is(e.err, context.DeadlineExceeded) {
		patience = min(patience, e.took/2) // a short timeout that went on waiting
	}
	return asRegistryError(proxy.Outage(patience))
}

func asRegistryError(outage *egress.Outage) error {
	if outage == nil {
		return nil
	}
	return &RegistryError{Host: outage.Host, Answer: outage.Answer}
}
