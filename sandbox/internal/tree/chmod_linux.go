package tree

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// chmodFolder goes through a descriptor, because before Linux 6.6 fchmodat
// always follows links.
func chmodFolder(parent int, name string, mode uint32) error {
	fd, err := unix.Openat(parent, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode)
}
