package workspace

import (
	"iter"
	"path"
)

// Walk yields the regular files under dir, shallowest first and then by name. It leaves out the
// folders for which skip is true.
func (w *Workspace) Walk(dir string, skip func(folder string) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		budget := w.limits.Entries
		for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
			for _, entry := range w.store.entries(queue[0]) {
				if budget--; budget < 0 {
					_ = w.hitLimit("the sources hold more than %d files", int64(w.limits.Entries))
					return
				}
				name := path.Join(queue[0], entry.Name)
				switch {
				case !reportable(name):
				case entry.Type.IsDir() && !skip(name):
					queue = append(queue, name)
				case entry.Type.IsRegular() && !yield(name):
					return
				}
			}
		}
	}
}
