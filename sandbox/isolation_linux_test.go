package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

func TestSecretsOfTheHostAreOutOfSight(t *testing.T) {
	inTurn(t, sandboxes, func(t *testing.T, backend sandbox.Backend) {
		t.Setenv("CANARY", "canary-value")
		canary := filepath.Join(t.TempDir(), "canary")
		writeFile(t, canary, "canary-value", 0o644)
		// A descriptor without close-on-exec, as a careless parent leaves them.
		leaked, err := syscall.Open(canary, syscall.O_RDONLY, 0)
		must(t, err)
		defer syscall.Close(leaked)
		files := t.TempDir()
		must(t, os.Symlink(canary, filepath.Join(files, "link")))
		w := open(t, newRunner(t, sandbox.Options{Backend: backend}), files)

		facts := []fact{
			{fmt.Sprintf("cat '%s' link /proc/[0-9]*/environ | grep -ac canary-value", canary), "0"},
			{"grep -ac HOME= /proc/self/environ", "1"},
			{"cd /proc/self/fd; echo *; cd /sandbox/work", "0 1 2 3"}, // the last is that folder
			{"set -- /proc/[0-9]*; echo $#", "2"},
			{"cut -d: -f1 /etc/passwd | grep -cvE '^(root|sandbox|nobody)$'", "0"},
			{"cat /etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc", ""},
			{`for d in / /usr /etc /dev /sandbox /.referee /dev/shm /tmp "$HOME" .; do touch $d/new && echo $d; done`, "/dev/shm\n/tmp\n/sandbox/home\n."},
			{"[ $(id -u) != 0 ] && [ $(id -g) != 0 ] && echo unprivileged", "unprivileged"},
			{"grep -E '^(CapEff|CapBnd|Seccomp):' /proc/self/status | xargs", "CapEff: 0000000000000000 CapBnd: 0000000000000000 Seccomp: 2"},
			{"grep : /proc/net/dev | cut -d: -f1 | grep -cvE 'lo|tunl|sit|gre|tnl|vti|erspan'", "0"},
		}
		if backend != gVisor { // which has the flag, and does not show it
			facts = append(facts, fact{"grep NoNewPrivs /proc/self/status | xargs", "NoNewPrivs: 1"})
		}
		check(t, w, facts...)
	})
}

func TestBubblewrapPayloadIsNotRootOnTheHost(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o700))
	defer syscall.Umask(syscall.Umask(0o077))
	runner := newRunner(t, sandbox.Options{Backend: sandbox.Bubblewrap, Dir: dir})
	for range 2 {
		output(t, open(t, runner, t.TempDir()), shell("id -un >made"))
	}

	made, err := filepath.Glob(filepath.Join(dir, "*/data/work/made"))
	must(t, err)
	equal(t, "files made", len(made), 2)
	owners := map[uint32]bool{}
	for _, path := range made {
		var stat syscall.Stat_t
		must(t, syscall.Stat(path, &stat))
		equal(t, "made by root", stat.Uid == 0 || stat.Gid == 0, false)
		owners[stat.Uid] = true
	}
	if os.Geteuid() == 0 {
		equal(t, "distinct users", len(owners), 2)
	}
}

func init() { roles["syscalls"] = trySyscalls }

// trySyscalls makes calls that do no harm, and that without the filter would
// succeed or fail in another way.
func trySyscalls([]string) error {
	const badFD = ^uintptr(0)
	var failures []error
	for _, call := range []struct {
		name         string
		number, a, b uintptr
		want         syscall.Errno
	}{
		{"ptrace", unix.SYS_PTRACE, unix.PTRACE_CONT, 0, unix.EPERM},
		{"keyctl", unix.SYS_KEYCTL, 9999, 0, unix.EPERM},
		{"bpf", unix.SYS_BPF, 9999, 0, unix.EPERM},
		{"mount", unix.SYS_MOUNT, 0, 0, unix.EPERM},
		{"unshare", unix.SYS_UNSHARE, 0, 0, unix.EPERM},
		{"userfaultfd", unix.SYS_USERFAULTFD, 0xffff, 0, unix.EPERM},
		{"perf_event_open", unix.SYS_PERF_EVENT_OPEN, 0, 0, unix.EPERM},
		{"io_uring_setup", unix.SYS_IO_URING_SETUP, 0, 0, unix.ENOSYS},
		{"clone3", unix.SYS_CLONE3, 0, 0, unix.ENOSYS},
		{"clone with a user namespace", unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS, 0, unix.EPERM},
		{"fallocate", unix.SYS_FALLOCATE, badFD, 0, unix.EOPNOTSUPP},
		{"TIOCSTI", unix.SYS_IOCTL, badFD, unix.TIOCSTI, unix.EPERM},
		{"another ioctl", unix.SYS_IOCTL, badFD, unix.TCGETS, unix.EBADF},
		{"a packet socket", unix.SYS_SOCKET, unix.AF_PACKET, 0xffff, unix.EAFNOSUPPORT},
		{"an internet socket", unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM, 0},
	} {
		if _, _, errno := syscall.Syscall(call.number, call.a, call.b, 0); errno != call.want {
			failures = append(failures, fmt.Errorf("%s: got errno %d, want %d", call.name, int(errno), int(call.want)))
		}
	}
	var limit unix.Rlimit
	if err := unix.Prlimit(os.Getpid(), unix.RLIMIT_CORE, nil, &limit); err != nil {
		failures = append(failures, fmt.Errorf("reading a limit: %w", err))
	}
	if err := unix.Prlimit(1, unix.RLIMIT_CORE, &limit, nil); !errors.Is(err, unix.EPERM) {
		failures = append(failures, errors.New("the first process's limits can be set"))
	}
	return errors.Join(failures...)
}

func TestDangerousSystemCallsAreRefused(t *testing.T) {
	eachSandbox(t, func(t *testing.T, backend sandbox.Backend) {
		w := open(t, newRunner(t, sandbox.Options{Backend: backend}), filesWithSelf(t))
		got := run(t, w, role("syscalls"))
		equal(t, "complaints", got.stdout, "")
		must(t, got.err)
	})
}
