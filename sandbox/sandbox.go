// Package sandbox runs commands that nobody has vouched for: in a private copy
// of a folder, under resource limits, and with no network except, on request,
// the package registries.
//
// A program that links this package can be re-executed as the sandbox's first
// process. That is set up on import and needs nothing from main.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
)

// Backend names a way to confine commands.
type Backend string

const (
	// Auto picks a sandbox that works on this host. It never picks None.
	Auto Backend = "auto"
	// Bubblewrap uses Linux namespaces, through the bwrap program.
	Bubblewrap Backend = "bubblewrap"
	// Docker is not in this version: New refuses it.
	Docker Backend = "docker"
	// None runs plain child processes in a temporary copy. It confines nothing.
	None Backend = "none"
)

// Options configures a Runner. The zero value is ready to use.
type Options struct {
	// Backend defaults to Auto.
	Backend Backend
	// Dir is the parent of the workspaces. It defaults to the system's
	// temporary folder, and is created if it is missing.
	Dir    string
	Limits Limits
	// CABundle is a PEM file of the authorities that package clients trust.
	// It defaults to the host's.
	CABundle string
	// Registries lists hosts ("host" means port 443, or "host:port") and URLs
	// to allow, beside those in the settings of the host's package clients.
	Registries []string
	// Mirrors replace the registries in those settings. Each is "npm=URL",
	// "pypi=URL" or "go=URL".
	Mirrors []string
	// CredentialsFile is a file in netrc format with logins for private
	// registries. They never enter the sandbox.
	CredentialsFile string
}

// Runner opens workspaces. It is safe for concurrent use and holds nothing
// that needs closing.
type Runner struct {
	name    Backend
	dir     string
	backend backend
}

// backend is one way to confine commands. Only the back end knows where a
// workspace's files are and what the payload calls them.
type backend interface {
	// open takes a normalized Spec. It may keep what it likes in dir, which the
	// caller removes.
	open(ctx context.Context, dir string, spec Spec) (site, error)
	identity(ctx context.Context, runtime runtimeName) (string, error)
	unenforced() []string
}

// site is a back end's side of a Workspace.
type site interface {
	// start takes a Command that is known to be valid.
	start(ctx context.Context, cmd Command, std childStreams) (job, error)
	// save is called while no job runs.
	save(ctx context.Context, out io.Writer, homeFolder string) error
	entrypoint() []string
	// close is called once every job has ended.
	close()
}

// job is a back end's side of a Process.
type job interface {
	// wait is called once, and returns when no process of the job is left.
	wait() error
	// kill may be called at any time, any number of times.
	kill()
	ports(ctx context.Context) ([]int, error)
	dial(ctx context.Context, port int) (net.Conn, error)
}

// New returns a Runner, having run a command in the sandbox to see that it
// works. Where none does, the error wraps ErrUnavailable.
func New(ctx context.Context, opts Options) (*Runner, error) {
	limits, err := opts.Limits.withDefaults()
	if err != nil {
		return nil, err
	}
	registries, err := newRegistryAccess(opts)
	if err != nil {
		return nil, err
	}
	dir, err := workspaceParent(opts.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot use %q for workspaces: %w; choose a folder that this user can write to", opts.Dir, err)
	}

	switch opts.Backend {
	case "", Auto, Bubblewrap:
		b, err := newBubblewrap(ctx, dir, limits, registries)
		if err != nil {
			return nil, err
		}
		return &Runner{name: Bubblewrap, dir: dir, backend: b}, nil
	case None:
		return &Runner{name: None, dir: dir, backend: plainBackend{registries}}, nil
	case Docker:
		return nil, fmt.Errorf("%w: the docker back end is not in this version; use bubblewrap", ErrUnavailable)
	default:
		return nil, fmt.Errorf("unknown sandbox %q; use auto, bubblewrap or none", opts.Backend)
	}
}

func workspaceParent(dir string) (string, error) {
	dir, err := filepath.Abs(cmp.Or(dir, os.TempDir()))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Backend returns the back end in use, which is never Auto.
func (r *Runner) Backend() Backend { return r.name }

// Identity returns a text that changes when the tools behind a Spec.Runtime do,
// for use in the keys of caches. With Docker it may have to pull the image.
func (r *Runner) Identity(ctx context.Context, runtime string) (string, error) {
	name, err := parseRuntime(runtime)
	if err != nil {
		return "", err
	}
	return r.backend.identity(ctx, name)
}

// Unenforced returns a sentence for each limit that this host cannot enforce
// in full.
func (r *Runner) Unenforced() []string { return r.backend.unenforced() }
