package scan

import (
	"errors"
	"sync"

	"github.com/mcp-referee/mcp-referee/audit/internal/parallel"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// removal closes a workspace while its catalog is linted and located: deleting a project's
// dependencies takes as long as those. A nil removal closes it at once.
type removal struct {
	mu      sync.Mutex
	pending []func() error
}

func (r *removal) begin(workspace *sandbox.Workspace) error {
	if r == nil {
		return workspace.Close()
	}
	err := r.wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending, parallel.Ahead(workspace.Close))
	return err
}

func (r *removal) wait() (err error) {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, pending := range r.pending {
		err = errors.Join(err, pending())
	}
	r.pending = nil
	return err
}
