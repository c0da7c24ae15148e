package workspace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
)

// Revision is a new text for a file that was read.
type Revision struct {
	File *File
	Text string
}

// Replace writes each revision beside its file, and only then renames them into place. So a full
// disk changes nothing, and no reader sees half a file.
func (w *Workspace) Replace(revisions []Revision) error {
	var staged []string
	defer func() {
		for _, name := range staged {
			_ = w.root.Remove(name) // Gone already if it was renamed.
		}
	}()
	for _, revision := range revisions {
		name := path.Join(path.Dir(revision.File.Path), ".mcp-referee-"+rand.Text())
		staged = append(staged, name)
		if err := w.stage(name, revision); err != nil {
			return fmt.Errorf("write %q: %w", revision.File.Path, err)
		}
	}
	for i, revision := range revisions {
		if err := w.root.Rename(staged[i], revision.File.Path); err != nil {
			return fmt.Errorf("write %q: %w", revision.File.Path, err)
		}
		delete(w.files, revision.File.Path)
	}
	return nil
}

func (w *Workspace) stage(name string, revision Revision) error {
	handle, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = handle.WriteString(revision.Text)
	return errors.Join(err, handle.Chmod(revision.File.mode), handle.Sync(), handle.Close())
}
