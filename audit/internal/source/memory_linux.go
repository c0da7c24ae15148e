//go:build linux

package source

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// limitMemory lets this process map extra bytes more of writable memory, C's heap included. The
// limit is relative because the race detector starts with terabytes mapped. Where it cannot be
// set, the deadline and the caps on input remain.
func limitMemory(extra int64) {
	// Hitting the limit must not leave a core file of that size.
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})

	var other, dataPages uint64
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, _ = fmt.Sscan(string(statm), &other, &other, &other, &other, &other, &dataPages)
	}
	limit := dataPages*uint64(os.Getpagesize()) + uint64(extra)
	_ = unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit})
}
