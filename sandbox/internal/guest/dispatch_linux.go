package guest

import (
	"fmt"
	"os"
	"syscall"
)

// Self is the running program, even after its file is replaced or removed.
const Self = "/proc/self/exe"

// The first argument that gives this program one of its roles.
const (
	roleLauncher  = "__referee-sandbox-launcher"
	roleInit      = "__referee-sandbox-init"
	roleContainer = "__referee-sandbox-container"
	roleIdle      = "__referee-sandbox-idle"
	roleLimiter   = "__referee-sandbox-limiter"
)

// RunRole runs the role that the command line names, and exits. It returns if the command line names none.
func RunRole() {
	if len(os.Args) < 2 {
		return
	}
	var err error
	switch os.Args[1] {
	case roleLauncher:
		err = runLauncher(os.Args[2:])
	case roleInit:
		err = runInit()
	case roleContainer:
		err = runContainer()
	case roleIdle:
		err = runIdle()
	case roleLimiter:
		err = runLimiter(os.Args[2:])
	default:
		return
	}
	// os.Exit would run the hooks of the race detector and of coverage.
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(126)
	}
	syscall.Exit(0)
}
