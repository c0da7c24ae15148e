// Package workspace reads a folder of sources that a stranger wrote. It stays inside the folder,
// follows no symlink, opens only regular files, and bounds how much it reads.
package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"
)

// Limits bound the work that a folder can cause.
type Limits struct {
	FileBytes  int64
	TotalBytes int64
	// Entries bounds the files and folders that one walk visits.
	Entries int
}

// DefaultLimits leave room for a large monorepo, but not for its bundles.
var DefaultLimits = Limits{FileBytes: 2 << 20, TotalBytes: 128 << 20, Entries: 100_000}

var errNotRegular = errors.New("not a regular file, or reached through a symlink")

// Workspace is an open folder. Its paths are slash-separated and relative to that folder.
type Workspace struct {
	root   *os.Root
	limits Limits
	files  map[string]*File
	// folders are those that are known to have no symlink on the way to them.
	folders   map[string]bool
	bytesRead int64
	limitHit  string
}

// Open opens the folder at the host path dir.
func Open(dir string, limits Limits) (*Workspace, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open the sources: %w", err)
	}
	return &Workspace{root: root, limits: limits, files: map[string]*File{}, folders: map[string]bool{".": true}}, nil
}

// Close releases the folder.
func (w *Workspace) Close() error { return w.root.Close() }

// LimitHit describes the first limit that kept something from being read, if one did.
func (w *Workspace) LimitHit() string { return w.limitHit }

func (w *Workspace) hitLimit(format string, limit int64) error {
	reason := fmt.Sprintf(format, limit)
	if w.limitHit == "" {
		w.limitHit = reason
	}
	return errors.New(reason)
}

// IsFile reports whether name is a regular file with no symlink on the way to it.
func (w *Workspace) IsFile(name string) bool {
	info, err := w.lstat(name)
	return err == nil && info.Mode().IsRegular()
}

// lstat checks each element of name, since os.Root follows symlinks that stay inside it.
func (w *Workspace) lstat(name string) (fs.FileInfo, error) {
	if !fs.ValidPath(name) || !reportable(name) {
		return nil, fs.ErrInvalid
	}
	if parent := path.Dir(name); !w.folders[parent] {
		info, err := w.lstat(parent)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			return nil, errNotRegular
		}
		w.folders[parent] = true
	}
	return w.root.Lstat(name)
}

// reportable reports whether a path survives JSON and the header of a diff.
func reportable(name string) bool {
	const maxPathBytes = 1024
	return len(name) <= maxPathBytes && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// Read returns a file's content, and the same File each time it is asked.
func (w *Workspace) Read(name string) (*File, error) {
	if file, ok := w.files[name]; ok {
		return file, nil
	}
	file, err := w.read(name)
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", name, err)
	}
	w.files[name] = file
	return file, nil
}

func (w *Workspace) read(name string) (*File, error) {
	info, err := w.lstat(name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errNotRegular
	case info.Size() > w.limits.FileBytes:
		return nil, w.hitLimit("a source file is larger than %d KiB", w.limits.FileBytes>>10)
	case w.bytesRead+info.Size() > w.limits.TotalBytes:
		return nil, w.hitLimit("the sources are larger than %d KiB", w.limits.TotalBytes>>10)
	}
	// A pipe or a symlink may have taken the file's place since the check.
	handle, err := w.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	if opened, err := handle.Stat(); err != nil || !os.SameFile(info, opened) {
		return nil, errNotRegular
	}
	text := make([]byte, info.Size())
	if _, err := io.ReadFull(handle, text); err != nil {
		return nil, err
	}
	w.bytesRead += info.Size()
	return &File{Path: name, Text: string(text), mode: info.Mode().Perm()}, nil
}
