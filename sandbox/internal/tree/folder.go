package tree

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// maxDepth bounds the descriptors that a walk holds.
const maxDepth = 256

// folder is an open directory. Walks go from descriptor to descriptor, so that
// neither a link swapped in nor a path too long to name can derail them.
type folder struct {
	fd   int
	file *os.File
}

// openFolder opens a folder to which its owner has at least the permissions in
// need, granting them if they were taken away.
func openFolder(parent int, name string, need uint32) (folder, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if mode := permissions(&stat); err == nil && mode&need != need && os.Geteuid() != 0 {
		err = chmodFolder(parent, name, mode|need)
	}
	if err != nil {
		return folder{}, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	for {
		fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err == nil {
			return folder{fd, os.NewFile(uintptr(fd), name)}, nil
		}
		if !errors.Is(err, unix.EINTR) {
			return folder{}, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

func permissions(stat *unix.Stat_t) uint32 {
	return uint32(stat.Mode) & 0o777 //nolint:unconvert // Mode has 16 bits on macOS.
}

func isFolder(stat *unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFDIR }
