package scan

import (
	"github.com/mcp-referee/mcp-referee/audit/internal/parallel"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// removal closes a workspace while its catalog is linted and located: deleting a project's
// dependencies takes as long as those. A nil removal closes it at once.
type removal struct{ pending func() error }

func (r *removal) begin(workspace *sandbox.Workspace) error {
	if r == nil {
		return workspace.Close()
	}
	err := r.wait()
	r.pending = parallel.Ahead(workspace.Close)
	return err
}

func (r *removal) wait() error {
	if r == nil || r.pending == nil {
		return nil
	}
	pending := r.pending
	r.pending = nil
	return pending()
}
