package guest

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// throughLimiter makes cmd set resource limits just before it becomes the
// payload. The first process cannot hand these down: it would not survive them.
func throughLimiter(cmd *exec.Cmd, dataBytes, tasks int64) {
	limits := []string{Self, roleLimiter, strconv.FormatInt(dataBytes, 10), strconv.FormatInt(tasks, 10), cmd.Path}
	cmd.Path, cmd.Args = Self, slices.Concat(limits, cmd.Args)
}

// runLimiter takes: data bytes, tasks, the program's path, its arguments.
func runLimiter(args []string) error {
	if len(args) < 4 {
		return errors.New("the sandbox's limiter lacks arguments")
	}
	env := os.Environ()
	for i, resource := range []int{unix.RLIMIT_DATA, unix.RLIMIT_NPROC} {
		value, err := strconv.ParseInt(args[i], 10, 64)
		if err == nil && value != 0 {
			err = lowerLimit(resource, value)
		}
		if err != nil {
			return err
		}
	}
	return StartError(args[3], syscall.Exec(args[2], args[3:], env))
}

// lowerLimit sets the hard limit too, so that the payload cannot undo it.
func lowerLimit(resource int, value int64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	limit.Max = min(limit.Max, uint64(value))
	limit.Cur = limit.Max
	return os.NewSyscallError("setrlimit", unix.Setrlimit(resource, &limit))
}
