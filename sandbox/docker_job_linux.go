package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/guest"
)

// dockerJob is one container.
type dockerJob struct {
	// Control is the connection to the helper, and nil until the container runs.
	*guest.Control
	workspace *dockerWorkspace
	gVisor    bool
	id        string
	// registries and proxy are nil for a command that installs nothing.
	registries *registryAccess
	proxy      *egress.Proxy
	// diskFull is what the helper saw of the engine's disk.
	diskFull bool
	// helperLog is what the runtime and the helper say; never the payload.
	helperLog headBuffer
	notes     io.Writer

	// pipes are this job's copies of the childStreams.
	pipes  []*os.File
	output sync.WaitGroup
	// ended is closed when the outcome has arrived, or never will.
	ended chan struct{}

	// alive ends with kill.
	alive context.Context
	stop  context.CancelFunc
}

// launch starts the container and its command. If that fails, nothing of the
// job is left.
func (j *dockerJob) launch(ctx context.Context, cmd Command, spec guest.Spec, std childStreams) (err error) {
	defer func() {
		if err != nil {
			close(j.ended)
			_ = j.release() // closing the workspace tries again, and reports
		}
	}()
	if j.pipes, err = duplicate(std.files()); err != nil {
		return err
	}
	conn, err := j.workspace.engine.Start(ctx, j.id, &j.helperLog)
	if err != nil {
		return fmt.Errorf("start the sandbox's container: %w", err)
	}
	j.Control = guest.Connect(conn)
	if cmd.Registries {
		j.proxy = egress.Serve(j.Listener(), j.registries.policy(cmd, std.notes))
	}
	defer context.AfterFunc(ctx, j.kill)()
	if err = j.Run(spec, j.relay); !errors.Is(err, guest.ErrEnded) {
		return err
	}
	cause := j.exitCause()
	if limit, ok := errors.AsType[*LimitError](cause); ok {
		return limit
	}
	return fmt.Errorf("start the sandbox: its helper ended (%s) %s", cause.Error(), j.helperLog.String())
}

// duplicate keeps the pipes open after their owner has closed them.
func duplicate(files []*os.File) (copies []*os.File, err error) {
	for _, file := range files {
		raw, err := file.SyscallConn()
		if err != nil {
			return copies, err
		}
		var fd int
		var dupErr error
		err = raw.Control(func(original uintptr) { fd, dupErr = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
		if err := errors.Join(err, dupErr); err != nil {
			return copies, err
		}
		copies = append(copies, os.NewFile(uintptr(fd), file.Name()))
	}
	return copies, nil
}

// relay joins the pipes with the payload's streams.
func (j *dockerJob) relay() error {
	streams, err := j.Streams()
	if err != nil {
		return err
	}
	if j.gVisor {
		go j.watchHelper() // from before the payload starts, which may be all the time that it needs
	}
	go guest.Pump(streams[0], j.pipes[0])
	for i := 1; i < len(streams); i++ {
		j.output.Go(func() {
			defer j.pipes[i].Close()
			defer streams[i].Close()
			_, _ = io.Copy(j.pipes[i], streams[i]) // closing both passes a failure on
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
	closeFiles(j.pipes...)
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
			fmt.Fprintf(j.notes, "sandbox: killed the command, because the process that watches it gave no answer for %v\n", timeout)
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
	return end.outage(j.proxy)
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
	if j.proxy != nil {
		j.proxy.Close()
	}
	return j.workspace.engine.Remove(j.id)
}
