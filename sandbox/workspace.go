package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
)

// Workspace is a private, writable copy of a folder, with a home folder of its
// own. Both keep their contents from one command to the next. It is safe for
// concurrent use.
type Workspace struct {
	backend   backend
	lease     *lease
	workspace backendWorkspace

	mu        sync.Mutex
	closed    bool
	closeErr  error
	processes []*Process
}

// Open makes a workspace. Contents over the disk limit give a *LimitError, and a
// Dockerfile that fails to build gives that or an *ExitError. The error wraps
// ErrNoImages if the back end cannot build one, and ErrDamaged if one of
// Spec.Saved cannot be unpacked. For a full disk or a registry that is down, it
// passes IsHostFault instead.
func (r *Runner) Open(ctx context.Context, spec Spec) (*Workspace, error) {
	if spec.Dockerfile != "" && r.name != Docker {
		return nil, fmt.Errorf("%w, and the sandbox in use is %s; use docker, or say how to install and start the server", ErrNoImages, r.name)
	}
	return openWorkspace(ctx, r.backend, r.dir, spec)
}

func openWorkspace(ctx context.Context, b backend, parent string, spec Spec) (*Workspace, error) {
	spec, err := spec.normalized()
	if err != nil {
		return nil, err
	}
	lease, err := newLease(parent)
	if err != nil {
		return nil, fmt.Errorf("create a workspace: %w", WithDiskFull(err))
	}
	workspace, err := b.open(ctx, lease.dir, spec)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("prepare a workspace: %w", withEngineDiskFull(err)), lease.release(b))
	}
	return &Workspace{backend: b, lease: lease, workspace: workspace}, nil
}

// Entrypoint returns the ENTRYPOINT and CMD of a Dockerfile's image, and nil
// for any other workspace.
func (w *Workspace) Entrypoint() []string {
	entrypoint, _ := w.workspace.builtImage()
	return entrypoint
}

// Save writes an archive for Spec.Saved: of the work folder and the home folder
// or, if homeFolder is set, of that slash path in the home folder alone. If no
// such folder exists, the archive is empty. No command may be running. With the
// None back end the error wraps errors.ErrUnsupported.
func (w *Workspace) Save(ctx context.Context, out io.Writer, homeFolder string) error {
	if homeFolder != "" && !filepath.IsLocal(homeFolder) {
		return fmt.Errorf("the folder %q is outside the home folder; give a relative path that stays inside it", homeFolder)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return errClosed
	}
	if slices.ContainsFunc(w.processes, (*Process).running) {
		return errors.New("cannot save a workspace in which a command is running; wait for it, or close it")
	}
	if err := w.workspace.save(ctx, out, homeFolder); err != nil {
		return fmt.Errorf("save the workspace: %w", WithDiskFull(err))
	}
	return nil
}

var errClosed = errors.New("the workspace is closed")

// Start starts a command in the workspace. When ctx ends, the command and all
// its descendants are killed.
func (w *Workspace) Start(ctx context.Context, cmd Command) (*Process, error) {
	if cmd.Dir != "" && !filepath.IsLocal(cmd.Dir) {
		return nil, fmt.Errorf("the folder %q is outside the workspace; give a relative path that stays inside it", cmd.Dir)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, errClosed
	}
	p, err := startProcess(ctx, cmd, w.lease.dir, w.workspace.start)
	if errors.Is(err, ErrNotRunnable) {
		return nil, err
	} else if err != nil {
		return nil, withEngineDiskFull(err)
	}
	w.processes = append(w.processes, p)
	return p, nil
}

// Fault returns the first thing that went wrong around the workspace's build and
// the commands that have ended: ErrHostDiskFull, a *RegistryError, or nil. It is
// told by the disk and the proxy, never by a command's output. A command may
// have succeeded all the same, as npm does without an optional package.
func (w *Workspace) Fault() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, fault := w.workspace.builtImage()
	for _, p := range w.processes {
		if fault == nil && !p.running() {
			fault = p.fault
		}
	}
	return fault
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
	w.closeErr = errors.Join(w.closeErr, w.lease.release(w.backend))
	w.workspace.close()
	return w.closeErr
}
