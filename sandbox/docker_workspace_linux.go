package sandbox

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/engine"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/guest"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/tree"
)

const (
	// containerUser is nobody, whom nearly every image has in its /etc/passwd.
	containerUser tree.Owner = 65534
	// guestData holds guestWork and guestHome.
	guestData = "/sandbox"
)

// dockerWorkspace is a workspace of the Docker back end: a volume for its files, one
// for the helper, and a container for each command.
type dockerWorkspace struct {
	*docker
	dir   string
	owner engine.Owner
	image engine.Image
	// clientImages are the operator's images whose package clients stand in for
	// those that the host lacks, by kind.
	clientImages map[string]engine.Image
	// built says that image is the repository's own.
	built bool
	// buildFault is what the build met of Workspace.Fault.
	buildFault error
	// filesContainer is a container that never runs. Files reach the volumes through it.
	filesContainer string
	// nodeHeaders is the prefix with Node's C headers, or "".
	nodeHeaders string
}

func (d *docker) newWorkspace(dir string) (*dockerWorkspace, error) {
	s := &dockerWorkspace{docker: d, dir: dir, owner: engine.NewOwner(), clientImages: map[string]engine.Image{}}
	return s, d.writeJournal(dir, s.owner)
}

func (d *docker) open(ctx context.Context, dir string, spec Spec) (backendWorkspace, error) {
	s, err := d.newWorkspace(dir)
	if err != nil {
		return nil, err
	}
	if spec.Dockerfile != "" {
		return s, s.build(ctx, spec)
	}
	if s.image, err = d.runtimeImage(ctx, spec.runtime, spec.Log); err != nil {
		return nil, err
	}
	s.clientImages["npm"], s.clientImages["go"] = s.image, s.image
	if err := s.fill(ctx, spec); err != nil {
		return nil, err
	}
	if spec.runtime.language == "node" || spec.runtime.language == "bun" {
		// Only node-gyp needs them, and it says so if they are missing.
		if found, _ := d.engine.IsFolder(ctx, s.filesContainer, "/usr/local/include/node"); found {
			s.nodeHeaders = "/usr/local"
		}
	}
	return s, nil
}

func (s *dockerWorkspace) mounts(writableHelper bool) []mount.Mount {
	volume := func(name, target string, readOnly bool) mount.Mount {
		return mount.Mount{
			Type: mount.TypeVolume, Source: "referee-" + string(s.owner) + "-" + name, Target: target,
			ReadOnly: readOnly, VolumeOptions: &mount.VolumeOptions{NoCopy: true},
		}
	}
	return []mount.Mount{volume("files", guestData, false), volume("helper", guest.HelperDir, !writableHelper)}
}

// fill makes the volumes. Their contents are first put together on this host,
// so that the engine never unpacks a hostile archive.
func (s *dockerWorkspace) fill(ctx context.Context, spec Spec) error {
	made := make(chan error, 1)
	go func() { made <- s.makeVolumes(ctx) }()
	staged := foldersIn(s.dir)
	defer s.unstage(staged)
	if err := cmp.Or(staged.fill(ctx, spec, 0, s.limits.DiskBytes), <-made); err != nil {
		return err
	}
	return asDiskLimit(s.copyIn(ctx, func(archive *tar.Writer) error {
		files := tree.Source{Dir: staged.all, Except: []string{staged.tmp}}
		return files.Walk(ctx, tree.ToTar(archive, containerUser).Under(guestData[1:]))
	}), s.limits.DiskBytes)
}

// makeVolumes also fills the helper's.
func (s *dockerWorkspace) makeVolumes(ctx context.Context) (err error) {
	for _, volume := range s.mounts(true) {
		if err := s.engine.CreateVolume(ctx, volume.Source, s.owner); err != nil {
			return err
		}
	}
	s.filesContainer, err = s.engine.Create(ctx, s.owner,
		container.Config{Image: s.image.ID, Entrypoint: s.helper.IdleArgs()},
		container.HostConfig{Mounts: s.mounts(true), NetworkMode: "none"})
	if err != nil {
		return err
	}
	return s.copyIn(ctx, func(archive *tar.Writer) error {
		ours := tree.ToTar(archive, 0).Under(guest.HelperDir[1:])
		return errors.Join(s.helper.Walk(ours), s.addClientFiles(ours, "", guest.HelperDir+"/"))
	})
}

// addClientFiles puts lead before each name. prefix is where commands will find them.
func (s *dockerWorkspace) addClientFiles(add tree.Visitor, lead, prefix string) error {
	for name, content := range s.registries.clientFiles(prefix) {
		if err := add.File(lead+name, content); err != nil {
			return err
		}
	}
	return nil
}

func (s *dockerWorkspace) copyIn(ctx context.Context, write func(*tar.Writer) error) error {
	return s.engine.CopyIn(ctx, s.filesContainer, func(out io.Writer) error { return tree.WriteTar(out, write) })
}

// unstage removes the host's copy while the first command runs.
func (s *dockerWorkspace) unstage(staged folders) {
	removed := make(chan struct{})
	s.unstaging.Store(s.dir, removed)
	go func() {
		defer close(removed)
		_ = tree.Remove(staged.all) // What stays goes with the workspace, which reports it.
	}()
}

// importBlank makes an image with nothing in it but the clients' files for a build.
func (s *dockerWorkspace) importBlank(ctx context.Context) (engine.Image, error) {
	return s.engine.Import(ctx, s.owner, func(out io.Writer) error {
		return tree.WriteTar(out, func(archive *tar.Writer) error {
			return s.addClientFiles(tree.ToTar(archive, 0), buildPrefix[1:], buildPrefix)
		})
	})
}

func (s *dockerWorkspace) save(ctx context.Context, out io.Writer, homeFolder string) error {
	return save(ctx, out, homeFolder, s.walk, s.limits.DiskBytes)
}

// walk is a walkFunc.
func (s *dockerWorkspace) walk(ctx context.Context, folder string, visit tree.Visitor) error {
	// The engine would follow links on the way to the folder.
	at := guestData
	for name := range strings.SplitSeq(folder, "/") {
		at = path.Join(at, name)
		found, err := s.engine.IsFolder(ctx, s.filesContainer, at)
		if err != nil {
			return err
		}
		if !found {
			return tree.ErrNoFolder
		}
	}
	archive, err := s.engine.CopyOut(ctx, s.filesContainer, at)
	if err != nil {
		return err
	}
	defer archive.Close()
	inPlace := visit.Under(path.Dir(folder))
	return tree.FromTar(ctx, archive, func(entry *tar.Header, content io.Reader) error {
		if entry.Name == path.Base(folder) {
			return nil
		}
		return inPlace(entry, content)
	})
}

func (s *dockerWorkspace) builtImage() ([]string, error) {
	if !s.built {
		return nil, nil
	}
	return slices.Clone(s.image.Command), s.buildFault
}

func (*dockerWorkspace) close() {}
