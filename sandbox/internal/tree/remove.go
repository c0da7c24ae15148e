package tree

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Remove removes dir and what is in it. Unlike os.RemoveAll, it copes with
// read-only folders and with any depth of nesting.
func Remove(dir string) error {
	for {
		top, err := openFolder(unix.AT_FDCWD, dir, 0o700)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		r := remover{top: top.fd}
		err = r.empty(top, 0)
		top.file.Close()
		if err != nil {
			return err
		}
		if !r.hoisted {
			return os.Remove(dir)
		}
	}
}

// remover makes one pass. It moves folders that lie too deep up to the top,
// for the next pass.
type remover struct {
	top     int
	hoisted bool
}

func (r *remover) empty(dir folder, depth int) error {
	names, err := dir.file.Readdirnames(-1)
	if err != nil {
		return err
	}
	for _, name := range names {
		var stat unix.Stat_t
		err := unix.Fstatat(dir.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
		switch {
		case err != nil:
		case isFolder(&stat):
			err = r.removeFolder(dir.fd, name, depth+1)
		default:
			err = unix.Unlinkat(dir.fd, name, 0)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (r *remover) removeFolder(parent int, name string, depth int) error {
	dir, err := openFolder(parent, name, 0o700)
	if err != nil {
		return err
	}
	defer dir.file.Close()
	if depth > maxDepth {
		r.hoisted = true
		return unix.Renameat(parent, name, r.top, rand.Text())
	}
	if err := r.empty(dir, depth); err != nil {
		return err
	}
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
}
