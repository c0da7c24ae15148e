package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// Revision is a new text for a file that was read.
type Revision struct {
	File *File
	Text string
}

// rewrite is a revision whose file is open.
type rewrite struct {
	Revision
	handle *os.File
	info   fs.FileInfo
	// backup names a copy of the old text, for as long as the file may hold neither text.
	backup string
}

// Replace writes all revisions or none. It writes in place, since a new file would have another
// owner, and none of the old one's hard links, access lists and attributes.
func (f *Folder) Replace(revisions []Revision) error {
	var rewrites []*rewrite
	defer func() {
		for _, r := range rewrites {
			_ = r.handle.Close() // What was written is synced.
			if r.backup != "" {
				_ = f.dir.Root.Remove(r.backup)
			}
		}
	}()
	for _, revision := range revisions {
		r, err := f.openToWrite(revision)
		if err != nil {
			return unchanged(err)
		}
		twin := slices.IndexFunc(rewrites, func(other *rewrite) bool { return os.SameFile(other.info, r.info) })
		if rewrites = append(rewrites, r); twin >= 0 && rewrites[twin].Text != r.Text {
			return unchanged(fmt.Errorf("%q and %q are hard links to one file, and their fixes differ; apply them by hand",
				rewrites[twin].File.Path, r.File.Path))
		}
		if err := f.backUp(r); err != nil {
			return unchanged(fmt.Errorf("could not keep a copy of %q beside it while it is written: %w", r.File.Path, withoutPath(err)))
		}
	}
	for i, r := range rewrites {
		if err := r.put(r.Text); err != nil {
			return undo(rewrites[:i+1], fmt.Errorf("could not write %q: %w", r.File.Path, withoutPath(err)))
		}
	}
	return nil
}

func unchanged(cause error) error { return fmt.Errorf("no file was changed: %w", cause) }

func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

func (f *Folder) openToWrite(revision Revision) (*rewrite, error) {
	name := revision.File.Path
	if !isSource(name) {
		return nil, fmt.Errorf("could not open %q: %w", name, fs.ErrInvalid)
	}
	handle, info, err := f.dir.OpenFile(name, os.O_WRONLY)
	// Root may write to anything, but the mode still says what the owner wants.
	if err == nil && info.Mode()&0o222 == 0 {
		err = errors.Join(fs.ErrPermission, handle.Close())
	}
	switch {
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		return nil, fmt.Errorf("%q is read-only; make it writable, or leave out --write and apply the diff yourself", name)
	case err != nil:
		return nil, fmt.Errorf("could not open %q: %w", name, withoutPath(err))
	}
	return &rewrite{Revision: revision, handle: handle, info: info}, nil
}

// backUp keeps the old text on the disk, in case the program or the machine stops during the write.
func (f *Folder) backUp(r *rewrite) error {
	name := r.File.Path + ".mcp-referee-" + rand.Text()[:8] + ".orig"
	handle, err := f.dir.Root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	r.backup = name
	_, err = handle.WriteString(r.File.Text)
	return errors.Join(err, handle.Sync(), handle.Close())
}

func (r *rewrite) put(text string) error {
	if _, err := r.handle.WriteAt([]byte(text), 0); err != nil {
		return err
	}
	if err := r.handle.Truncate(int64(len(text))); err != nil {
		return err
	}
	if r.info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		_ = r.handle.Chmod(r.info.Mode()) // A write clears these bits, and only the owner can set them again.
	}
	return r.handle.Sync()
}

// undo puts the old texts back, the last first, which frees the room that it took. It leaves the
// backup of a file that it cannot restore.
func undo(written []*rewrite, cause error) error {
	var left []error
	for _, r := range slices.Backward(written) {
		if r.put(r.File.Text) != nil {
			left, r.backup = append(left, fmt.Errorf("%q could not be restored; copy %q over it", r.File.Path, r.backup)), ""
		}
	}
	if left == nil {
		return unchanged(cause)
	}
	return errors.Join(cause, errors.Join(left...))
}
