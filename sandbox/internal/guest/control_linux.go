package guest

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// The descriptors that the first process inherits.
const (
	controlFD = 3 + iota
	stdinFD
	stdoutFD
	stderrFD
	// FirstFreeFD follows the control socket and the payload's three streams.
	FirstFreeFD
)

// ProxyAddress is where the payload finds the proxy, on its own loopback.
const ProxyAddress = "127.0.0.1:3128"

// TempFolders are the payload's folders that last for one command.
var TempFolders = []string{"/tmp", "/dev/shm"}

// Spec tells the first process what to run. It travels over the control socket,
// where no process list shows it and where Env cannot affect the helpers.
type Spec struct {
	Args []string
	Dir  string
	Env  []string
	// ProxySocket, if set, is a unix socket to offer at ProxyAddress.
	ProxySocket string
	// FileBytes bounds the size of each file.
	FileBytes int64
	// DataBytes and Tasks, unless zero, stand in for missing cgroups.
	DataBytes, Tasks int64
}

// progress is sent twice: when the first process is ready for a Spec, and when
// it has tried to start it.
type progress struct{ Failure string }

// Outcome is the first process's last message.
type Outcome struct {
	Status syscall.WaitStatus
	// TempFull says that one of the TempFolders had no room left.
	TempFull bool
}

// Control is the caller's end of the socket to the first process, which exits
// when this end closes.
type Control struct {
	socket   *os.File
	messages *gob.Decoder
}

// NewControl returns both ends of a control socket.
func NewControl() (*Control, *os.File, error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	socket := os.NewFile(uintptr(fds[0]), "control")
	const maxBytes = 1 << 20
	return &Control{socket, gob.NewDecoder(io.LimitReader(socket, maxBytes))}, os.NewFile(uintptr(fds[1]), "control"), nil
}

// Run waits for the first process, calls confine, and has spec started.
func (c *Control) Run(spec Spec, confine func() error) error {
	if err := c.awaitProgress(); err != nil {
		return err
	}
	if err := confine(); err != nil {
		return err
	}
	if err := gob.NewEncoder(c.socket).Encode(spec); err != nil {
		return fmt.Errorf("send the command to the sandbox: %w", err)
	}
	return c.awaitProgress()
}

func (c *Control) awaitProgress() error {
	var p progress
	if err := c.messages.Decode(&p); err != nil {
		return fmt.Errorf("the sandbox ended before it started the command: %w", err)
	}
	if p.Failure != "" {
		return errors.New(p.Failure)
	}
	return nil
}

// Outcome returns how the command ended, or an error if the first process died
// without saying.
func (c *Control) Outcome() (Outcome, error) {
	var outcome Outcome
	err := c.messages.Decode(&outcome)
	return outcome, err
}

// Close frees the socket.
func (c *Control) Close() { c.socket.Close() }
