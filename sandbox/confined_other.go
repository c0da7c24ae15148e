//go:build !linux

package sandbox

import (
	"context"
	"fmt"
	"runtime"
)

func newBubblewrap(context.Context, string, Limits, *registryAccess) (backend, error) {
	return nil, fmt.Errorf("%w: bubblewrap needs Linux, and this is %s; use a Linux host or virtual machine", ErrUnavailable, runtime.GOOS)
}

func newDocker(context.Context, string, Options, *registryAccess) (backend, error) {
	return nil, noEngineError{fmt.Errorf("containers run a copy of this program, which is built for %s; run it on Linux, or in a container", runtime.GOOS)}
}
