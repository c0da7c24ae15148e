package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"
)

// Folder is a Workspace on this process's own disk, which can also be written, and served to another process.
type Folder struct {
	*Workspace
	root *os.Root
	// plain holds the folders that are known to have no symlink on the way to them.
	plain map[string]bool
}

// Open opens the folder at the host path dir.
func Open(dir string, limits Limits) (*Folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open the sources: %w", err)
	}
	f := &Folder{root: root, plain: map[string]bool{".": true}}
	f.Workspace = newWorkspace(f.answer, limits)
	return f, nil
}

// Close releases the folder.
func (f *Folder) Close() error { return f.root.Close() }

// lstat checks each element of name, since os.Root follows symlinks that stay inside it. Git's own
// folder is no source, and may hold a token.
func (f *Folder) lstat(name string) (fs.FileInfo, error) {
	if !fs.ValidPath(name) || !reportable(name) || strings.EqualFold(path.Base(name), ".git") {
		return nil, fs.ErrInvalid
	}
	if parent := path.Dir(name); !f.plain[parent] {
		info, err := f.lstat(parent)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			return nil, errNotRegular
		}
		f.plain[parent] = true
	}
	return f.root.Lstat(name)
}

// reportable reports whether a path survives JSON and the header of a diff.
func reportable(name string) bool {
	return len(name) <= maxPathBytes && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// answer is the folder as a store.
func (f *Folder) answer(what question, names ...string) []response {
	responses := make([]response, len(names))
	for i, name := range names {
		r := &responses[i]
		switch what {
		case askSize:
			var info fs.FileInfo
			if info, r.cause = f.regular(name); r.cause == nil {
				r.Size = info.Size()
			}
		case askText:
			r.Size, r.Text, r.cause = f.text(name)
		case askEntries:
			r.Entries = f.entries(name)
		}
		r.Failed = r.cause != nil
	}
	return responses
}

func (f *Folder) regular(name string) (fs.FileInfo, error) {
	info, err := f.lstat(name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	return info, err
}

// open opens a regular file.
func (f *Folder) open(name string, flag int) (*os.File, fs.FileInfo, error) {
	info, err := f.regular(name)
	if err != nil {
		return nil, nil, err
	}
	// A pipe or a symlink may have taken the file's place since the check.
	handle, err := f.root.OpenFile(name, flag|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	if opened, err := handle.Stat(); err != nil || !os.SameFile(info, opened) {
		return nil, nil, errors.Join(errNotRegular, handle.Close())
	}
	return handle, info, nil
}

func (f *Folder) text(name string) (size int64, text string, err error) {
	handle, info, err := f.open(name, os.O_RDONLY)
	if err != nil {
		return 0, "", err
	}
	defer handle.Close()
	if info.Size() > f.limits.FileBytes {
		return info.Size(), "", nil
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(handle, data)
	return info.Size(), string(data), err
}

func (f *Folder) entries(dir string) []entry {
	if info, err := f.lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	handle, err := f.root.Open(dir)
	if err != nil {
		return nil
	}
	defer handle.Close()
	listed, _ := handle.ReadDir(f.limits.Entries + 1)
	entries := make([]entry, len(listed))
	for i, e := range listed {
		entries[i] = entry{e.Name(), e.Type()}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}
