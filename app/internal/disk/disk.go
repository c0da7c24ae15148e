// Package disk tells whether a folder has room for an audit.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// One ordinary install needs more than these.
const (
	LeastBytes = 256 << 20
	leastFiles = 10_000
)

// Room is what is left on a disk.
type Room struct {
	Bytes int64
	// FewFiles means that the disk has run out of inodes, or nearly.
	FewFiles bool
}

// Lack says how the room is too little for an audit, and is empty if it is enough.
func (r Room) Lack() string {
	switch {
	case r.Bytes < LeastBytes:
		return fmt.Sprintf("only %d MiB is free", r.Bytes>>20)
	case r.FewFiles:
		return fmt.Sprintf("fewer than %d inodes are free", leastFiles)
	}
	return ""
}

// Measure gives the room for a folder that this user can write, or could make.
func Measure(dir string) (Room, error) {
	info, err := os.Stat(dir)
	switch parent := filepath.Dir(dir); {
	case errors.Is(err, fs.ErrNotExist) && parent != dir:
		return Measure(parent)
	case err != nil:
		return Room{}, errors.Unwrap(err) // The caller names the folder.
	case !info.IsDir():
		return Room{}, errors.New("it is not a folder")
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return Room{}, err
	}
	var usage unix.Statfs_t
	err = unix.Statfs(dir, &usage)
	// A file system that makes inodes as it needs them, such as Btrfs, counts none.
	return Room{int64(usage.Bavail * uint64(usage.Bsize)), usage.Files > 0 && usage.Ffree < leastFiles}, err
}
