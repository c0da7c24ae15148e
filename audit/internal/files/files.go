// Package files reads a stranger's checkout without following its symlinks.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// Stat describes name within root. A symlink anywhere on the way to it is an error.
func Stat(root *os.Root, name string) (fs.FileInfo, error) {
	var info fs.FileInfo
	reached := ""
	for part := range strings.SplitSeq(path.Clean(name), "/") {
		reached = path.Join(reached, part)
		var err error
		if info, err = root.Lstat(reached); errors.Is(err, syscall.ENOTDIR) {
			return nil, fs.ErrNotExist
		} else if err != nil {
			return nil, err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return nil, fmt.Errorf("%s is a symlink, and none is followed", reached)
		}
	}
	return info, nil
}

// Exists reports whether name is a regular file within root.
func Exists(root *os.Root, name string) bool {
	info, err := Stat(root, name)
	return err == nil && info.Mode().IsRegular()
}

// Read gives the content of a regular file of at most limit bytes.
func Read(root *os.Root, name string, limit int64) ([]byte, error) {
	info, err := Stat(root, name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is larger than %d KiB", name, limit>>10)
	}
	return root.ReadFile(name)
}
