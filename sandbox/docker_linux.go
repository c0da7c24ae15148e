package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/engine"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/guest"
)

// docker is the Docker back end.
type docker struct {
	engine *engine.Engine
	// runtime is "" for the engine's default.
	runtime    string
	helper     *guest.Helper
	images     imageNames
	limits     Limits
	registries *registryAccess
	// imageRegistries are where a Dockerfile may pull from, beside the public ones.
	imageRegistries []string
	// missing holds when a registry last said that it lacks an image, by name.
	missing sync.Map
	// imageClients holds the egress.Clients of each imageClient that was asked.
	imageClients sync.Map
}

// newDocker takes Options whose limits have their defaults.
func newDocker(ctx context.Context, parent string, opts Options, registries *registryAccess) (backend, error) {
	images, err := parseImages(opts.Images)
	if err != nil {
		return nil, err
	}
	e, err := engine.Connect(ctx, opts.DockerHost)
	if err != nil {
		return nil, noEngineError{fmt.Errorf("%w; start one, or set DOCKER_HOST", err)}
	}
	if own := runtime.GOOS + "/" + runtime.GOARCH; e.Platform != own {
		return nil, noEngineError{fmt.Errorf("the Docker engine at %s runs %s, and containers run a copy of this program, "+
			"which is built for %s; use an engine of that kind", e.Host, e.Platform, own)}
	}
	helper, err := guest.NewHelper()
	if err != nil {
		return nil, fmt.Errorf("%w: read this program and its libraries, to run them in containers: %w", ErrUnavailable, err)
	}
	d := &docker{
		engine: e, runtime: opts.DockerRuntime, helper: helper, images: images,
		limits: opts.Limits, registries: registries, imageRegistries: opts.Registries,
	}
	if d.runtime == "" {
		return d, nil
	}
	if _, ok := e.Info.Runtimes[d.runtime]; !ok {
		return nil, fmt.Errorf("%w: the Docker engine has no runtime %q, only %s; add it to the engine's daemon.json, or ask for none",
			ErrUnavailable, d.runtime, strings.Join(slices.Sorted(maps.Keys(e.Info.Runtimes)), ", "))
	}
	// The helper alone, in an image that needs no pull.
	if err := runAlone(ctx, d, parent, Spec{}, Command{Args: d.helper.IdleArgs()}); err != nil {
		return nil, fmt.Errorf("%w: the Docker engine cannot run a container with %s: %w; check that runtime's installation", ErrUnavailable, d.runtime, err)
	}
	return d, nil
}

// isGVisor goes by the name and the program of the runtime.
func (d *docker) isGVisor(name string) bool {
	name = cmp.Or(name, d.engine.Info.DefaultRuntime)
	known := d.engine.Info.Runtimes[name]
	return strings.Contains(name+known.Path+known.Type, "runsc")
}

func (d *docker) unenforced() []string {
	const cure = "enable that cgroup controller on the engine's host, or delegate it if the engine is rootless."
	info := d.engine.Info
	var gaps []string
	if !info.MemoryLimit {
		gaps = append(gaps, "The memory limit is not enforced, because the Docker engine has no memory cgroup; "+cure)
	} else if !info.SwapLimit {
		gaps = append(gaps, "Swap does not count against the memory limit, because the Docker engine's kernel does not account for it; "+
			"boot that with swapaccount=1, or give it no swap.")
	}
	if !info.PidsLimit {
		gaps = append(gaps, "The process limit is only checked five times a second, because the Docker engine has no pids cgroup; "+cure)
	}
	if !info.CPUCfsQuota {
		gaps = append(gaps, "The CPU limit is not enforced, because the Docker engine has no cpu cgroup; "+cure)
	}
	isSeccomp := func(option string) bool {
		return strings.HasPrefix(option, "name=seccomp") && !strings.Contains(option, "unconfined")
	}
	if !slices.ContainsFunc(info.SecurityOptions, isSeccomp) {
		gaps = append(gaps, "Dockerfile builds have no system call filter, because the Docker engine has seccomp turned off; turn it on.")
	}
	return gaps
}

func (d *docker) identity(ctx context.Context, runtime runtimeName) (string, error) {
	image, err := d.runtimeImage(ctx, runtime, io.Discard)
	return image.ID, err
}

// runtimeImage returns the first of a runtime's images that exists.
func (d *docker) runtimeImage(ctx context.Context, runtime runtimeName, log io.Writer) (image engine.Image, err error) {
	// Registries ration their answers, so each job does not ask again.
	const askAgain = time.Hour
	names := d.images.candidates(runtime)
	for i, name := range names {
		image, err = d.engine.Inspect(ctx, name)
		asked, wasMissing := d.missing.Load(name)
		isLast := i == len(names)-1
		if errors.Is(err, engine.ErrNoImage) && (isLast || !wasMissing || time.Since(asked.(time.Time)) > askAgain) {
			if image, err = d.pull(ctx, name, log); errors.Is(err, engine.ErrNoImage) {
				d.missing.Store(name, time.Now())
			}
		}
		if isLast || !errors.Is(err, engine.ErrNoImage) {
			break
		}
		fmt.Fprintf(log, "There is no image %s; using %s\n", name, names[i+1])
	}
	if err != nil {
		return image, fmt.Errorf("%w; pull the image into the Docker engine yourself, or name another in REFEREE_IMAGES", err)
	}
	return image, nil
}

func (d *docker) clear(dir string) error {
	path := filepath.Join(dir, engineJournal)
	journal, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	// A journal that was cut short has nothing behind it yet.
	if owner, host, complete := strings.Cut(string(journal), "\n"); complete {
		if host != d.engine.Host {
			return nil
		}
		if err := d.engine.RemoveAll(engine.Owner(owner)); err != nil {
			return err
		}
	}
	return os.Remove(path)
}
