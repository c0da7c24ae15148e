package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/mcp-referee/mcp-referee/sandbox/disk"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/mux"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/seccomp"
)

// runContainer is runInit for a container. All that it shares with the caller is
// its standard input and output, so it also relays the payload's streams and
// watches its limits. It lasts until the caller hangs up.
func runContainer() error {
	if os.Getpid() != 1 {
		return errors.New("the sandbox's helper is not the first process of its container; turn off the engine's init")
	}
	if err := errors.Join(hideDescriptors(), seccomp.Install()); err != nil {
		return err
	}
	session := mux.New(ownStreams{os.Stdin, os.Stdout}, mux.Inside)
	spec, replies, err := awaitSpec(session)
	if err != nil {
		return err
	}
	std, err := relayStreams(session, spec.OneOutput)
	if err != nil {
		return err
	}
	go serve(session, spec)

	diskWasFull := disk.Watch(spec.Watch.Folder)
	pid, err := startPayload(spec, session, std)
	if err != nil {
		return replies.Encode(progress{Failure: err.Error()})
	}
	if err := replies.Encode(progress{}); err != nil {
		return err
	}
	outcome, err := supervise(pid, spec.Watch)
	if err != nil {
		return err
	}
	outcome.DiskFull = diskWasFull()
	if err := replies.Encode(outcome); err != nil {
		return err
	}
	select {} // output may still be on its way
}

type ownStreams struct {
	io.ReadCloser
	io.Writer
}

// relayStreams joins the caller's next three streams with pipes for the payload.
func relayStreams(session *mux.Session, oneOutput bool) (std [3]*os.File, err error) {
	for i := range std {
		stream, err := session.Accept()
		if err != nil {
			return std, err
		}
		r, w, err := os.Pipe()
		if err != nil {
			return std, err
		}
		if i == 0 {
			std[i] = r
			go Pump(w, stream)
		} else {
			std[i] = w
			go Pump(stream, r)
		}
	}
	if oneOutput {
		std[1].Close()
		std[1] = std[2]
	}
	return std, nil
}

// Pump copies until the end of from or an error, and closes both, which passes a failure on.
func Pump(to io.WriteCloser, from io.ReadCloser) {
	defer from.Close()
	defer to.Close()
	_, _ = io.Copy(to, from)
}

// supervise returns once the payload has exited or reached a limit, and all the
// other processes are dead.
func supervise(payload int, watch Watch) (Outcome, error) {
	running, cancel := context.WithCancel(context.Background())
	defer cancel()
	reached := make(chan Limit, 1)
	go func() {
		limit := watch.Until(running)
		if limit != NoLimit {
			killOthers()
		}
		reached <- limit
	}()
	status, err := reapUntil(payload)
	if err != nil {
		return Outcome{}, fmt.Errorf("wait for the command: %w", err)
	}
	cancel()
	limit := <-reached
	if limit == NoLimit {
		limit = watch.Counters()
	}
	for {
		killOthers()
		if _, err := syscall.Wait4(-1, nil, 0, nil); errors.Is(err, syscall.ECHILD) {
			break
		}
	}
	if limit == NoLimit {
		limit = watch.Disk(context.Background())
	}
	return Outcome{Status: status, TempFull: slices.ContainsFunc(TempFolders, disk.Exhausted), Reached: limit}, nil
}

// killOthers reaches no further than the container, of which this is process 1.
func killOthers() {
	_ = syscall.Kill(-1, syscall.SIGKILL) // fails only if there are none
}

func runIdle() error {
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}
