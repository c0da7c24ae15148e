package workspace

import (
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
)

// Walk yields the regular files under dir, shallowest first and then by name. It leaves out the
// folders for which skip is true.
func (w *Workspace) Walk(dir string, skip func(folder string) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		if info, err := w.lstat(dir); err != nil || !info.IsDir() {
			return
		}
		budget := w.limits.Entries
		for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
			for _, entry := range w.readDir(queue[0], budget+1) {
				if budget--; budget < 0 {
					_ = w.hitLimit("the sources hold more than %d files", int64(w.limits.Entries))
					return
				}
				name := path.Join(queue[0], entry.Name())
				switch {
				case !reportable(name):
				case entry.IsDir() && !skip(name):
					queue = append(queue, name)
				case entry.Type().IsRegular() && !yield(name):
					return
				}
			}
		}
	}
}

// readDir lists at most limit entries. A folder that cannot be read counts as empty.
func (w *Workspace) readDir(dir string, limit int) []fs.DirEntry {
	handle, err := w.root.Open(dir)
	if err != nil {
		return nil
	}
	defer handle.Close()
	entries, _ := handle.ReadDir(limit)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries
}
