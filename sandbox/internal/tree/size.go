package tree

import (
	"context"

	"golang.org/x/sys/unix"
)

// minEntryBytes is charged for any entry, so that empty files are not free.
const minEntryBytes = 4096

// Reaches reports whether what is in dir takes limit bytes of disk or more.
// The contents may be changing: what vanishes is not counted. Folders nested
// too deeply to measure count as over the limit. If ctx ends, it gives false.
func Reaches(ctx context.Context, dir string, limit int64) bool {
	m := meter{left: limit, linked: map[uint64]bool{}}
	m.measure(ctx, unix.AT_FDCWD, dir, 0)
	return m.left <= 0
}

type meter struct {
	left int64
	// linked holds the inodes, among those with several names, already counted.
	linked map[uint64]bool
}

func (m *meter) measure(ctx context.Context, parent int, name string, depth int) {
	if depth > maxDepth {
		m.left = 0
		return
	}
	dir, err := openFolder(parent, name, 0o500)
	if err != nil {
		return
	}
	defer dir.file.Close()
	for m.left > 0 && ctx.Err() == nil {
		names, err := dir.file.Readdirnames(256)
		if err != nil {
			return
		}
		for _, name := range names {
			var stat unix.Stat_t
			if unix.Fstatat(dir.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
				continue
			}
			m.left -= m.cost(&stat)
			if isFolder(&stat) {
				m.measure(ctx, dir.fd, name, depth+1)
			}
		}
	}
}

func (m *meter) cost(stat *unix.Stat_t) int64 {
	if stat.Nlink > 1 && !isFolder(stat) {
		if m.linked[stat.Ino] {
			return minEntryBytes
		}
		m.linked[stat.Ino] = true
	}
	return max(stat.Blocks*512, minEntryBytes)
}
