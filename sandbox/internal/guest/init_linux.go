package guest

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcp-referee/mcp-referee/sandbox/disk"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/mux"
)

// InitArgs returns the command line that makes this program, found at path,
// the sandbox's first process.
func InitArgs(path string) []string { return []string{path, roleInit} }

// runInit starts the payload, reaps orphans, and reports how the payload ended.
// When it returns, the kernel kills the rest of the namespace.
func runInit() error {
	if err := hideDescriptors(); err != nil {
		return err
	}
	if err := syscall.SetNonblock(controlFD, true); err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	session := mux.New(os.NewFile(controlFD, "control"), mux.Inside)
	spec, replies, err := awaitSpec(session)
	if err != nil {
		return err
	}
	go serve(session, spec)

	pid, err := startPayload(spec, session, [3]*os.File{os.NewFile(stdinFD, "stdin"), os.NewFile(stdoutFD, "stdout"), os.NewFile(stderrFD, "stderr")})
	if err != nil {
		return replies.Encode(progress{Failure: err.Error()})
	}
	if err := replies.Encode(progress{}); err != nil {
		return err
	}
	status, err := reapUntil(pid)
	if err != nil {
		return err
	}
	return replies.Encode(Outcome{Status: status, TempFull: slices.ContainsFunc(TempFolders, disk.Exhausted)})
}

func awaitSpec(session *mux.Session) (spec Spec, replies *gob.Encoder, err error) {
	control, err := session.Accept()
	if err != nil {
		return spec, nil, err
	}
	replies = gob.NewEncoder(control)
	if err := replies.Encode(progress{}); err != nil {
		return spec, nil, err
	}
	err = gob.NewDecoder(control).Decode(&spec)
	return spec, replies, err
}

// hideDescriptors keeps the payload, which has the same user id, out of this process's descriptors.
// That covers those that the caller inherited unawares.
func hideDescriptors() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd >= controlFD {
			syscall.CloseOnExec(fd)
		}
	}
	return nil
}

func startPayload(spec Spec, session *mux.Session, std [3]*os.File) (pid int, err error) {
	cmd, err := Command(spec.Args, spec.Dir, spec.Env)
	if err != nil {
		return 0, err
	}
	if spec.Proxy {
		listener, err := net.Listen("tcp4", egress.GuestAddress)
		if err != nil {
			return 0, fmt.Errorf("listen for the proxy inside the sandbox: %w", err)
		}
		go forward(listener, session)
	}
	if err := errors.Join(lowerLimit(unix.RLIMIT_CORE, 0), lowerLimit(unix.RLIMIT_FSIZE, spec.FileBytes)); err != nil {
		return 0, err
	}
	if spec.DataBytes != 0 || spec.Tasks != 0 {
		throughLimiter(cmd, spec.DataBytes, spec.Tasks)
	}

	for _, file := range std {
		defer file.Close()
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = std[0], std[1], std[2]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return 0, StartError(spec.Args[0], err)
	}
	return cmd.Process.Pid, nil
}

func reapUntil(payload int) (syscall.WaitStatus, error) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return 0, os.NewSyscallError("wait4", err)
		}
		if pid == payload {
			return status, nil
		}
	}
}
