//go:build linux && (amd64 || arm64)

package seccomp

import (
	"os"

	"golang.org/x/sys/unix"
)

// computing is what Go's runtime and the C library need once they run. None of it takes a path.
var computing = []uint32{
	// Descriptors that are open already, and the runtime's poller.
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_PREAD64, unix.SYS_CLOSE,
	unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EVENTFD2,
	// Memory.
	unix.SYS_BRK, unix.SYS_MMAP, unix.SYS_MREMAP, unix.SYS_MUNMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE,
	// Threads.
	unix.SYS_FUTEX, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ,
	unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
	// Signals, time and chance.
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_GETTIMEOFDAY, unix.SYS_GETRANDOM,
}

// computeOnlyFilter refuses all but computing, new threads and signals to those.
func computeOnlyFilter() []byte {
	allow, refuse := verdict(unix.SECCOMP_RET_ALLOW), fail(unix.EPERM)
	return assemble(
		whenAny(computing, allow),
		whenAny(absent, fail(unix.ENOSYS)),
		when(unix.BPF_JEQ, unix.SYS_CLONE, load(offsetArg0), when(unix.BPF_JSET, unix.CLONE_THREAD, allow), refuse),
		when(unix.BPF_JEQ, unix.SYS_TGKILL, load(offsetArg0), when(unix.BPF_JEQ, uint32(os.Getpid()), allow), refuse),
		refuse,
	)
}
