// Package disk measures the free space of a file system: whether an audit would fit, and whether a command ran out of it.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// LeastBytes and leastFiles are less than one ordinary install needs.
	LeastBytes = 256 << 20
	leastFiles = 10_000
	// A disk counts as full with less than this left, or a tenth of it if that is
	// less: a write fails before the last block is used.
	reserveBytes  = 64 << 20
	reserveInodes = 256
	// fastestWrite is in bytes a second.
	fastestWrite = 4 << 30
)

// Room is what is left on a disk.
type Room struct {
	Bytes int64
	// FewFiles means that the disk has run out of inodes, or nearly.
	FewFiles bool
	// Full means that writes fail, or are about to.
	Full bool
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
	room, _, err := statfs(dir)
	return room, err
}

// statfs gives what any user can still write, and the file system's size. That is 0 if it has no limit or cannot be read.
func statfs(dir string) (room Room, size int64, err error) {
	var usage unix.Statfs_t
	err = unix.Statfs(dir, &usage)
	room.Bytes, size = int64(usage.Bavail*uint64(usage.Bsize)), int64(usage.Blocks*uint64(usage.Bsize))
	// A file system that makes inodes as it needs them, such as Btrfs, counts none.
	room.FewFiles = usage.Files > 0 && usage.Ffree < leastFiles
	room.Full = size > 0 && (room.Bytes < min(reserveBytes, size/10) || usage.Ffree < min(reserveInodes, usage.Files/10))
	return room, size, err
}

// Exhausted reports whether the file system of dir has not one block left.
func Exhausted(dir string) bool {
	room, size, _ := statfs(dir)
	return size > 0 && room.Bytes == 0
}

// Watch looks at the file system of dir until stop is called, which reports
// whether it was ever full. One look at the end would not do, since package
// managers delete what they wrote when they fail. Call stop once.
func Watch(dir string) (stop func() (wasFull bool)) {
	stopped, result := make(chan struct{}), make(chan bool, 1)
	go func() {
		for last := false; ; {
			room, size, _ := statfs(dir)
			if room.Full || last {
				result <- room.Full
				return
			} else if size == 0 {
				room.Bytes = fastestWrite
			}
			// The next look comes before the room can be used up.
			pause := time.Duration(min(1, float64(room.Bytes)/fastestWrite) * float64(time.Second))
			select {
			case <-stopped:
				last = true
			case <-time.After(max(time.Millisecond, pause)):
			}
		}
	}()
	return func() bool {
		close(stopped)
		return <-result
	}
}
