// Package workspace reads a folder of sources that a stranger wrote. It stays inside the folder,
// follows no symlink, opens only regular files, and bounds how much it reads.
package workspace

import (
	"errors"
	"fmt"
	"io/fs"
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

const maxPathBytes = 1024

var errNotRegular = errors.New("not a regular file, or reached through a symlink")

// store is where a workspace's files come from.
type store interface {
	// size and text fail for all but a regular file with no symlink on the way to it.
	size(name string) (int64, error)
	text(name string) (string, error)
	// entries lists a folder by name, up to one entry past the limit. One that cannot be read counts as empty.
	entries(dir string) []entry
}

type entry struct {
	Name string
	Type fs.FileMode
}

// Workspace is an open folder. Its paths are slash-separated and relative to that folder.
type Workspace struct {
	store     store
	limits    Limits
	files     map[string]*File
	bytesRead int64
	limitHit  string
}

func newWorkspace(from store, limits Limits) *Workspace {
	return &Workspace{store: from, limits: limits, files: map[string]*File{}}
}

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
	_, err := w.store.size(name)
	return err == nil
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
	size, err := w.store.size(name)
	switch {
	case err != nil:
		return nil, err
	case size > w.limits.FileBytes:
		return nil, w.hitLimit("a source file is larger than %d KiB", w.limits.FileBytes>>10)
	case w.bytesRead+size > w.limits.TotalBytes:
		return nil, w.hitLimit("the sources are larger than %d KiB", w.limits.TotalBytes>>10)
	}
	text, err := w.store.text(name)
	if err != nil {
		return nil, err
	}
	w.bytesRead += int64(len(text))
	return &File{Path: name, Text: text}, nil
}
