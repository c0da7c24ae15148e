package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/tree"
)

// Workspace is a private, writable copy of a folder, with a home folder of its
// own. Both keep their contents from one command to the next. It is safe for
// concurrent use.
type Workspace struct {
	lease *lease
	site  site

	mu        sync.Mutex
	closed    bool
	closeErr  error
	processes []*Process
}

// Open copies the folder files into a new workspace. Modes are kept, symbolic
// links are copied as links, and special files and anything named .git are
// left out. A folder larger than the disk limit gives a *LimitError.
func (r *Runner) Open(ctx context.Context, files string) (*Workspace, error) {
	return openWorkspace(ctx, r.backend, r.dir, files)
}

func openWorkspace(ctx context.Context, b backend, parent, files string) (*Workspace, error) {
	lease, err := newLease(parent)
	if err != nil {
		return nil, fmt.Errorf("create a workspace: %w", err)
	}
	site, err := b.open(ctx, lease.dir, files)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("copy %s into a workspace: %w", files, err), lease.release())
	}
	return &Workspace{lease: lease, site: site}, nil
}

// Start starts a command in the workspace. When ctx ends, the command and all
// its descendants are killed.
func (w *Workspace) Start(ctx context.Context, cmd Command) (*Process, error) {
	if cmd.Dir != "" && !filepath.IsLocal(cmd.Dir) {
		return nil, fmt.Errorf("the folder %q is outside the workspace; give a relative path that stays inside it", cmd.Dir)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, errors.New("the workspace is closed")
	}
	p, err := startProcess(ctx, cmd, w.site.start)
	if err != nil {
		return nil, err
	}
	w.processes = append(w.processes, p)
	return p, nil
}

// Close closes every Process of the workspace and removes its files. Later
// calls return the first one's result.
func (w *Workspace) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return w.closeErr
	}
	w.closed = true
	for _, p := range w.processes {
		w.closeErr = errors.Join(w.closeErr, p.Close())
	}
	w.closeErr = errors.Join(w.closeErr, w.lease.release())
	w.site.close()
	return w.closeErr
}

// folders are the parts of a workspace that its commands write to, for the
// back ends that keep them on this host.
type folders struct {
	all, work, home, tmp string
}

func foldersIn(dir string) folders {
	all := filepath.Join(dir, "data")
	return folders{
		all:  all,
		work: filepath.Join(all, "work"),
		home: filepath.Join(all, "home"),
		tmp:  filepath.Join(all, "tmp"),
	}
}

func (f folders) fill(ctx context.Context, files string, opts tree.CopyOptions) error {
	if err := os.Mkdir(f.all, 0o700); err != nil {
		return err
	}
	for _, dir := range []string{f.work, f.home, f.tmp} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		if err := opts.Owner.Take(dir); err != nil {
			return err
		}
	}
	// The workspaces may be inside the folder that is being copied.
	workspace := filepath.Dir(f.all)
	opts.Except = []string{workspace, filepath.Dir(workspace)}
	return tree.Copy(ctx, files, f.work, opts)
}
