package seal

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/seccomp"
)

const descriptors = "/proc/self/fd"

func restrict() error {
	// The bar is one thread's, until the filter takes it to the others.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	return seccomp.InstallComputeOnly()
}
