package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/guest"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/toolchain"
)

// StartTrusted starts a command with no sandbox: a plain child with the
// caller's environment plus Env, in the host folder Dir. It gets a process
// group of its own, which is killed when the command exits, when ctx ends, on
// Close, and when the caller dies. Registries has no effect.
func StartTrusted(ctx context.Context, cmd Command) (*Process, error) {
	return startProcess(ctx, cmd, "", func(_ context.Context, cmd Command, std childStreams) (job, error) {
		inherited := (&exec.Cmd{Dir: cmd.Dir}).Environ() // with PWD to match
		return startPlain(cmd.Args, cmd.Dir, slices.Concat(inherited, cmd.Env), std)
	})
}

// plainBackend is the None back end.
type plainBackend struct{ registries *registryAccess }

func (plainBackend) unenforced() []string {
	return []string{"There is no sandbox: commands can use this user's files and the network, with no limit on memory, processes, CPU or disk."}
}

func (plainBackend) identity(ctx context.Context, _ runtimeName) (string, error) {
	return toolchain.Find(ctx, "").Digest(), nil
}

func (plainBackend) clear(string) error { return nil }

func (b plainBackend) open(ctx context.Context, dir string, spec Spec) (backendWorkspace, error) {
	s := plainWorkspace{registries: b.registries, dir: dir, folders: foldersIn(dir), language: spec.runtime.language}
	return s, s.folders.fill(ctx, spec, 0, math.MaxInt64)
}

type plainWorkspace struct {
	registries *registryAccess
	dir        string
	folders    folders
	language   string
}

func (s plainWorkspace) start(ctx context.Context, cmd Command, std childStreams) (job, error) {
	env := baseEnv(withUserPrograms(s.folders.home, os.Getenv("PATH")), s.folders.home, s.folders.tmp)
	if cmd.Registries {
		files := filepath.Join(s.dir, clientFilesName)
		if err := s.registries.writeClientFiles(files, files+"/"); err != nil {
			return nil, err
		}
		env = slices.Concat(env, s.registries.clientEnv(files+"/"), hostProxyEnv())
	}
	j, err := startPlain(cmd.Args, filepath.Join(s.folders.work, cmd.Dir), slices.Concat(env, cmd.Env), std)
	if err != nil || !cmd.Registries {
		return j, err
	}
	return plainInstall{j, func() error { return s.probeRegistry(context.WithoutCancel(ctx)) }}, nil
}

// probeRegistry asks the registry of the workspace's language, since no proxy has seen its answers.
func (s plainWorkspace) probeRegistry(ctx context.Context) error {
	registry := s.registries.clients().Registry(s.language)
	if registry == "" {
		return nil
	}
	return asRegistryError(egress.Probe(ctx, s.registries.policy(Command{}, io.Discard), registry))
}

// plainInstall is the job of a command that uses the registries.
type plainInstall struct {
	job
	probe func() error
}

func (j plainInstall) fault(end jobEnd) error {
	if end.err == nil || errors.Is(end.err, context.Canceled) {
		return nil
	}
	return j.probe()
}

func (plainWorkspace) save(context.Context, io.Writer, string) error {
	return fmt.Errorf("%w: without a sandbox, each workspace has paths of its own", errors.ErrUnsupported)
}

func (plainWorkspace) builtImage() ([]string, error) { return nil, nil }

func (plainWorkspace) close() {}

// watchdogScript leads the process group and kills it when its input closes,
// which is how it learns that this process has died.
const watchdogScript = `trap '' HUP INT TERM; read -r line; kill -s KILL 0`

// plainJob is a command in a process group of its own.
type plainJob struct {
	command, watchdog *exec.Cmd
	killOnce          sync.Once
}

func startPlain(args []string, dir string, env []string, std childStreams) (job, error) {
	defer std.close()
	command, err := guest.Command(args, dir, env)
	if err != nil {
		return nil, err
	}
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Env = []string{}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err = watchdog.StdinPipe(); err == nil {
		err = watchdog.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start a shell to watch over %s: %w", args[0], err)
	}

	j := &plainJob{command: command, watchdog: watchdog}
	command.Stdin, command.Stdout, command.Stderr = std.stdin, std.stdout, std.stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watchdog.Process.Pid}
	if err := command.Start(); err != nil {
		j.endGroup()
		return nil, guest.StartError(args[0], err)
	}
	return j, nil
}

// kill signals the group at most once, while the unreaped watchdog keeps the
// group's id from being reused.
func (j *plainJob) kill() {
	j.killOnce.Do(func() {
		_ = syscall.Kill(-j.watchdog.Process.Pid, syscall.SIGKILL) // fails only if all are dead
		if j.command.Process != nil {
			_ = j.command.Process.Kill() // it may have left the group
		}
	})
}

func (*plainJob) fault(jobEnd) error { return nil }

func (*plainJob) Ports(context.Context) ([]int, error) { return nil, nil }

func (*plainJob) Dial(ctx context.Context, port int) (net.Conn, error) {
	return guest.DialLoopback(ctx, port)
}

func (j *plainJob) wait() error {
	err := j.command.Wait()
	j.endGroup()
	if j.command.ProcessState == nil {
		return fmt.Errorf("wait for %s: %w", j.command.Args[0], err)
	}
	return exitError(j.command.ProcessState.Sys().(syscall.WaitStatus))
}

func (j *plainJob) endGroup() {
	j.kill()
	_ = j.watchdog.Wait() // it was just killed
	// Orphans count as members until the host's init reaps them, and not every
	// container has one that does.
	deadline := time.Now().Add(250 * time.Millisecond)
	for syscall.Kill(-j.watchdog.Process.Pid, 0) == nil && time.Now().Before(deadline) {
		time.Sleep(2 * time.Millisecond)
	}
}
