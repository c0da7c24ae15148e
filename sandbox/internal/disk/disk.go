// Package disk tells whether a file system ran out of room.
package disk

import (
	"syscall"
	"time"
)

const (
	// A disk counts as full with less than this left, or a tenth of it if that is
	// less: a write fails before the last block is used.
	reserveBytes  = 64 << 20
	reserveInodes = 256
	// fastestWrite is in bytes a second.
	fastestWrite = 4 << 30
)

// Watch looks at the file system of dir until stop is called, which reports
// whether it was ever full. One look at the end would not do, since package
// managers delete what they wrote when they fail. Call stop once.
func Watch(dir string) (stop func() (wasFull bool)) {
	stopped, result := make(chan struct{}), make(chan bool, 1)
	go func() {
		for last := false; ; {
			room, full := measure(dir)
			if full || last {
				result <- full
				return
			}
			// The next look comes before the room can be used up.
			pause := time.Duration(min(1, room/fastestWrite) * float64(time.Second))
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

// measure gives the bytes that any user can still write.
func measure(dir string) (room float64, full bool) {
	var usage syscall.Statfs_t
	if syscall.Statfs(dir, &usage) != nil || usage.Blocks == 0 {
		return fastestWrite, false
	}
	room, size := float64(usage.Bavail)*float64(usage.Bsize), float64(usage.Blocks)*float64(usage.Bsize)
	return room, room < min(reserveBytes, size/10) || usage.Ffree < min(reserveInodes, usage.Files/10)
}
