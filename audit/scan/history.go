package scan

import (
	"errors"
	"slices"
	"sync"

	"github.com/mcp-referee/mcp-referee/audit/build"
)

// History lets a series of audits build each tree once. It keeps what came of each head, a failure
// too, for the audit that has the same folder as its base. The workspace stays open until then,
// since a base is started again to learn what it varies.
type History struct {
	mu   sync.Mutex
	kept []keptBuild
}

type keptBuild struct {
	*build.Build
	listing build.Listing
}

func (h *History) keep(built *build.Build, listing build.Listing) {
	h.mu.Lock()
	defer h.mu.Unlock()
	built.Cleanup = nil // That audit will be over.
	h.kept = append(h.kept, keptBuild{built, listing})
}

// take hands over the build that a base needs, if it was kept. h may be nil.
func (h *History) take(job listJob) (*build.Build, *build.Listing) {
	if h == nil || job.side != baseSide {
		return nil, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(h.kept, func(k keptBuild) bool { return k.Tree == job.tree && k.Server.Recipe.Equal(&job.server.Recipe) })
	if i < 0 {
		return nil, nil
	}
	found := h.kept[i]
	h.kept = slices.Delete(h.kept, i, i+1)
	return found.Build, &found.listing
}

// Release removes the workspaces that are still kept of a tree.
func (h *History) Release(tree string) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.kept = slices.DeleteFunc(h.kept, func(k keptBuild) bool {
		if k.Tree == tree {
			err = errors.Join(err, k.Close(build.Listing{}, nil))
		}
		return k.Tree == tree
	})
	return err
}
