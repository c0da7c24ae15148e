// Package tree copies, measures and removes folders whose contents are hostile.
// Nothing in it follows a symbolic link below the folder that it is given.
package tree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ErrTooLarge is returned by Copy for a folder over CopyOptions.MaxBytes.
var ErrTooLarge = errors.New("the folder is too large")

// Owner is an id that serves as both user and group. Zero stands for this
// process's own.
type Owner int

// Take makes o the owner of path.
func (o Owner) Take(path string) error {
	if o == 0 {
		return nil
	}
	return os.Lchown(path, int(o), int(o))
}

// CopyOptions adjusts Copy.
type CopyOptions struct {
	// Owner owns the copies.
	Owner Owner
	// MaxBytes, unless zero, bounds the total size.
	MaxBytes int64
	// Except lists folders to leave out, should they be inside the source.
	Except []string
}

// Copy copies what is in the folder from into the existing folder to. It keeps
// permissions and files' times, and leaves out special files and every .git.
func Copy(ctx context.Context, from, to string, opts CopyOptions) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	c := copier{CopyOptions: opts}
	for _, path := range opts.Except {
		if info, err := os.Stat(path); err == nil {
			c.except = append(c.except, info)
		}
	}
	return c.copyContents(ctx, source, to)
}

type copier struct {
	CopyOptions
	except []fs.FileInfo
	bytes  int64
}

func (c *copier) copyContents(ctx context.Context, from *os.Root, to string) error {
	entries, err := fs.ReadDir(from.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if strings.EqualFold(entry.Name(), ".git") {
			continue
		}
		if err := c.copyEntry(ctx, from, entry.Name(), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyEntry(ctx context.Context, from *os.Root, name, to string) error {
	info, err := from.Lstat(name)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(c.except, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return nil
	}
	if c.bytes += max(info.Size(), minEntryBytes); c.MaxBytes != 0 && c.bytes > c.MaxBytes {
		return ErrTooLarge
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		err = c.copyFolder(ctx, from, info, to)
	case fs.ModeSymlink:
		err = copyLink(from, name, to)
	case 0:
		err = copyFile(from, info, to)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return c.Owner.Take(to)
}

func (c *copier) copyFolder(ctx context.Context, parent *os.Root, info fs.FileInfo, to string) error {
	from, err := parent.OpenRoot(info.Name())
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	if err := c.copyContents(ctx, from, to); err != nil {
		return err
	}
	return os.Chmod(to, info.Mode().Perm())
}

func copyLink(parent *os.Root, name, to string) error {
	target, err := parent.Readlink(name)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

func copyFile(parent *os.Root, info fs.FileInfo, to string) error {
	// Should the file have become a FIFO since it was listed, this must not hang.
	from, err := parent.OpenFile(info.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.LimitReader(from, info.Size()))
	return errors.Join(err, file.Chmod(info.Mode().Perm()), file.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}
