package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/guest"
)

// dockerJob is one container.
type dockerJob struct {
	confinedJob
	workspace *dockerWorkspace
	gVisor    bool
	id        string
	// diskFull is what the helper saw of the engine's disk.
	diskFull bool

	std    childStreams
	output sync.WaitGroup
	// ended is closed when the outcome has arrived, or never will.
	ended chan struct{}

	// alive ends with kill.
	alive context.Context
	stop  context.CancelFunc
}

// launch starts the container and its command.
func (j *dockerJob) launch(ctx context.Context, spec guest.Spec) error {
	conn, err := j.workspace.engine.Start(ctx, j.id, &j.helperLog)
	if err != nil {
		return fmt.Errorf("start the sandbox's container: %w", err)
	}
	j.Control, err = guest.Connect(conn)
	defer context.AfterFunc(ctx, j.kill)()
	if err == nil {
		err = j.Run(spec, j.relay)
	}
	if !errors.Is(err, guest.ErrEnded) {
		return err
	}
	cause := j.exitCause()
	if limit, ok := errors.AsType[*LimitError](cause); ok {
		return limit
	}
	return fmt.Errorf("start the sandbox: its helper ended (%s) %s", cause.Error(), j.helperLog.String())
}

// relay joins the pipes with the payload's streams.
func (j *dockerJob) relay() error {
	if j.gVisor {
		go j.watchHelper() // from before the payload starts, which may be all the time that it needs
	}
	pipes := slices.Compact(j.std.files())
	go j.Relay(0, pipes[0])
	for i := 1; i < len(pipes); i++ {
		j.output.Go(func() {
			defer pipes[i].Close()
			j.Relay(i, pipes[i])
			// A reader takes the end of output for the command's end, and closes
			// the Process. That must not lose an exit status that is on its way.
			select {
			case <-j.ended:
			case <-time.After(5 * time.Second):
			}
		})
	}
	return nil
}

func (j *dockerJob) kill() {
	j.stop()
	if j.Control != nil {
		j.Close()
	}
	j.std.close()
}

// watchHelper kills the job if its helper falls silent. Unlike Linux, gVisor
// lets the payload suspend process 1, and with it the watch on the limits.
func (j *dockerJob) watchHelper() {
	const timeout = 15 * time.Second
	for {
		select {
		case <-j.ended:
			return
		case <-time.After(time.Second):
		}
		silence := time.AfterFunc(timeout, func() {
			fmt.Fprintf(j.std.notes, "sandbox: killed the command, because the process that watches it gave no answer for %v\n", timeout)
			j.kill()
		})
		_, _ = j.Ports(j.alive) // any answer will do
		silence.Stop()
	}
}

func (j *dockerJob) wait() error {
	outcome, err := j.Outcome()
	if err != nil {
		err = j.exitCause()
	} else {
		err, j.diskFull = j.workspace.limits.explain(outcome), outcome.DiskFull
	}
	close(j.ended)
	j.output.Wait()
	if failure := j.release(); failure != nil {
		return fmt.Errorf("remove the sandbox's container: %w", failure)
	}
	return err
}

func (j *dockerJob) fault(end jobEnd) error {
	if j.diskFull {
		return errEngineDiskFull
	}
	return j.confinedJob.fault(end)
}

var errEngineDiskFull = fmt.Errorf("%w, where the Docker engine keeps its data", ErrHostDiskFull)

// exitCause says why the helper ended without a word. It never returns nil.
func (j *dockerJob) exitCause() error {
	state, err := j.workspace.engine.Wait(j.alive, j.id)
	helperLog := j.helperLog.String()
	// This is how a Go program ends when it is refused a thread. gVisor is one,
	// and keeps its last words to itself.
	lackedThread := strings.Contains(helperLog, "pthread_create") || strings.Contains(helperLog, "new OS thread")
	switch {
	case j.alive.Err() != nil:
		return killedBy(syscall.SIGKILL)
	case err != nil:
		return fmt.Errorf("lost the Docker engine: %w", err)
	case state.OOMKilled:
		return j.workspace.limits.reached(guest.Memory)
	case lackedThread, j.gVisor && state.ExitCode == 2 && helperLog == "":
		return j.workspace.limits.reached(guest.Processes)
	default:
		return &ExitError{Code: max(1, state.ExitCode)}
	}
}

func (j *dockerJob) release() error {
	j.kill()
	j.disconnect()
	return j.workspace.engine.Remove(j.id)
}
