// Package seal lets a process give up all but computing and the descriptors that it was handed. It
// is for code of our own that reads hostile input, and needs no privilege.
package seal

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Self closes the inherited descriptors above lastKept. From then on no thread of this process can
// open a file or a socket, start a program, or reach another process. After an error it may still.
func Self(lastKept int) error {
	if err := closeInherited(lastKept); err != nil {
		return fmt.Errorf("list the open descriptors: %w", err)
	}
	return restrict()
}

// closeInherited is for what the parent itself inherited, such as a key that a shell passed as
// <(...). Go's runtime has descriptors too, but marks them to close on exec.
func closeInherited(lastKept int) error {
	dir, err := os.Open(descriptors)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > lastKept {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				_ = unix.Close(fd) // It is closed even if that fails.
			}
		}
	}
	return err
}
