package doctor

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcp-referee/mcp-referee/app"
	"github.com/mcp-referee/mcp-referee/sandbox/disk"
)

// workingBytes is what checkouts and sandboxes should have beside a full cache.
const workingBytes = 2 << 30

// disk says a fault as bad.
func (c checker) disk(bad State) {
	dir := c.config.DataDir
	folders, wanted := []string{dir}, int64(disk.LeastBytes)
	if c.config.Role != app.RoleWeb {
		folders, wanted = c.config.WorkFolders(), workingBytes+max(0, c.config.CacheBytes-bytesIn(filepath.Join(dir, "cache")))
	}
	var free int64
	for _, folder := range folders {
		room, err := c.measure(folder)
		switch {
		case err != nil:
			c.report(bad, "disk", "%s cannot be written (%v); give it to this user, or set REFEREE_DATA_DIR to another folder", folder, err)
			return
		case room.Lack() != "":
			c.report(bad, "disk", "%s for %s; free some, or set REFEREE_DATA_DIR to a larger disk", room.Lack(), folder)
			return
		case folder == dir:
			free = room.Bytes
		}
	}
	if free < wanted {
		c.report(Warn, "disk", "%s is free for %s, and a full cache and the audits may take %s; free some, or lower REFEREE_CACHE_SIZE",
			gibibytes(free), dir, gibibytes(wanted))
	} else {
		c.report(OK, "disk", "%s is free for %s", gibibytes(free), dir)
	}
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
