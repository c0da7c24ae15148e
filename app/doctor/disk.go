package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/mcp-referee/mcp-referee/app"
)

const (
	// leastFreeBytes is too little for one ordinary install.
	leastFreeBytes = 256 << 20
	// workingBytes is what checkouts and sandboxes should have beside a full cache.
	workingBytes = 2 << 30
)

// disk says a fault as bad.
func (e exam) disk(bad State) {
	dir := e.config.DataDir
	free, err := e.freeBytes(dir)
	if err != nil {
		e.say(bad, "disk", "the data folder %s cannot be written (%v); give it to this user, or set REFEREE_DATA_DIR to another", dir, err)
		return
	}
	var wanted int64 = leastFreeBytes
	if e.config.Role != app.RoleWeb {
		wanted = workingBytes + max(0, e.config.CacheBytes-bytesIn(filepath.Join(dir, "cache")))
	}
	switch {
	case free < leastFreeBytes:
		e.say(bad, "disk", "only %s is free for %s; free some, or set REFEREE_DATA_DIR to a larger disk", gibibytes(free), dir)
	case free < wanted:
		e.say(Warn, "disk", "%s is free for %s, and a full cache and the audits may take %s; free some, or lower REFEREE_CACHE_SIZE", gibibytes(free), dir, gibibytes(wanted))
	default:
		e.say(OK, "disk", "%s is free for %s", gibibytes(free), dir)
	}
}

// freeBytes is the room for a folder that this user can write, or could make.
func freeBytes(dir string) (int64, error) {
	info, err := os.Stat(dir)
	switch parent := filepath.Dir(dir); {
	case errors.Is(err, fs.ErrNotExist) && parent != dir:
		return freeBytes(parent)
	case err != nil:
		return 0, err
	case !info.IsDir():
		return 0, errors.New("it is not a folder")
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return 0, err
	}
	var disk unix.Statfs_t
	err = unix.Statfs(dir, &disk)
	return int64(disk.Bavail * uint64(disk.Bsize)), err
}

// bytesIn leaves out what it cannot read.
func bytesIn(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil {
			total += info.Size()
		}
		return nil
	})
	return total
}

func gibibytes(bytes int64) string { return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30)) }
