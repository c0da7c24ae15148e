package guest

import "syscall"

// The descriptors that the first process inherits from bwrap.
const (
	controlFD = 3 + iota
	stdinFD
	stdoutFD
	stderrFD
	// FirstFreeFD follows the control socket and the payload's three streams.
	FirstFreeFD
)

// TempFolders are the payload's folders that last for one command.
var TempFolders = []string{"/tmp", "/dev/shm"}

// The labels of the streams that the caller opens.
const (
	controlLabel = "control"
	portsLabel   = "ports"
	dialLabel    = "dial " // and the port
)

// The first byte of a dial's stream.
const (
	refused = iota
	connected
)

// Spec tells the first process what to run. It travels over the control
// connection, where no process list shows it and where Env cannot affect the helpers.
type Spec struct {
	Args []string
	Dir  string
	Env  []string
	// Proxy offers the caller's proxy at egress.GuestAddress, through the control connection.
	Proxy bool
	// FileBytes bounds the size of each file.
	FileBytes int64
	// DataBytes and Tasks, unless zero, stand in for missing cgroups.
	DataBytes, Tasks int64

	// The rest is for containers. OneOutput sends standard output to standard error.
	OneOutput bool
	Watch     Watch
}

// progress is sent twice: when the first process is ready for a Spec, and when
// it has tried to start it.
type progress struct{ Failure string }

// Outcome is the first process's last message.
type Outcome struct {
	Status syscall.WaitStatus
	// TempFull says that one of the TempFolders had no room left.
	TempFull bool
	// The rest is set in containers only. DiskFull says that the disk under Watch.Folder was full.
	Reached  Limit
	DiskFull bool
}
