package build

import (
	"errors"
	"sync"

	"github.com/mcp-referee/mcp-referee/audit/internal/parallel"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// Cleanup closes a workspace while its catalog is linted and located: deleting a project's
// dependencies takes as long as those. A nil Cleanup closes it at once.
type Cleanup struct {
	mu      sync.Mutex
	pending []func() error
}

func (c *Cleanup) begin(workspace *sandbox.Workspace) error {
	if c == nil {
		return workspace.Close()
	}
	err := c.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = append(c.pending, parallel.Ahead(workspace.Close))
	return err
}

// Wait returns once the workspaces that were closed so far are gone.
func (c *Cleanup) Wait() (err error) {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pending := range c.pending {
		err = errors.Join(err, pending())
	}
	c.pending = nil
	return err
}
