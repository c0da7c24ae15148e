package guest

import (
	"context"
	"errors"
	"io"
	"net"
	"os"

	"github.com/mcp-referee/mcp-referee/sandbox/disk"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/seccomp"
)

// runContainer is runInit for a container. All that it shares with the caller is
// its standard input and output, so it also relays the payload's streams and
// watches its limits.
func runContainer() error {
	if os.Getpid() != 1 {
		return errors.New("the sandbox's helper is not the first process of its container; turn off the engine's init")
	}
	var p firstProcess
	var inErr, outErr, errErr error
	p.std[0], p.pipes[0], inErr = os.Pipe()
	p.pipes[1], p.std[1], outErr = os.Pipe()
	p.pipes[2], p.std[2], errErr = os.Pipe()
	if err := errors.Join(inErr, outErr, errErr, hideDescriptors(), seccomp.Install()); err != nil {
		return err
	}
	conn, caller := net.Pipe()
	relay := func(to io.Writer, from io.Reader) {
		defer caller.Close()
		_, _ = io.Copy(to, from)
	}
	go relay(caller, os.Stdin)
	go relay(os.Stdout, caller)
	p.serve(conn)
	return nil
}

// supervise begins to watch the disk, and gives the function that waits for the payload to exit or reach a limit.
func supervise(watch Watch) func(payload int) Outcome {
	diskWasFull := disk.Watch(watch.Folder)
	return func(payload int) Outcome {
		stop := watch.Start(killOthers)
		status := reapUntil(payload)
		limit := stop()
		outcome := finish(status)
		if outcome.Reached = limit; limit == NoLimit {
			outcome.Reached = watch.Disk(context.Background())
		}
		outcome.DiskFull = diskWasFull()
		return outcome
	}
}
