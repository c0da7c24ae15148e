package checkout

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/files"
)

// ExportWorkTree copies the files that a commit of everything would hold into a new folder, so
// ignored secrets and stale build output stay behind. Outside a repository it copies all but
// node_modules.
func (r *Repo) ExportWorkTree(ctx context.Context, dir string) error {
	source, err := os.OpenRoot(r.dir)
	if err != nil {
		return err
	}
	defer source.Close()
	names, err := r.workTreeNames(ctx, source)
	if err != nil {
		return err
	}
	target, err := newFolder(dir)
	if err != nil {
		return err
	}
	defer target.close()
	for _, name := range names {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := copyFile(source, name, target); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repo) workTreeNames(ctx context.Context, source *os.Root) ([]string, error) {
	listing, err := r.run(ctx, nil, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=node_modules")
	if err == nil && len(listing) > 0 {
		names := strings.Split(strings.TrimSuffix(string(listing), "\x00"), "\x00")
		slices.Sort(names)
		return slices.Compact(names), nil
	}
	var names []string
	err = fs.WalkDir(source.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case len(names) > maxFiles:
			return errTooManyFiles
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir() && entry.Name() != ".git":
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// copyFile passes over what git still lists but is gone, a submodule, or behind a symlink.
func copyFile(source *os.Root, name string, target *folder) error {
	_, parentErr := files.Stat(source, path.Dir(name))
	info, err := source.Lstat(name)
	switch {
	case os.IsPermission(err):
		return err
	case parentErr == nil && err == nil && info.Mode()&fs.ModeSymlink != 0:
		link, err := source.Readlink(name)
		if err != nil {
			return err
		}
		return target.add(name, fs.ModeSymlink, info.Size(), strings.NewReader(link))
	case parentErr == nil && err == nil && info.Mode().IsRegular():
		file, err := source.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		return target.add(name, info.Mode().Perm()|0o644, info.Size(), file)
	}
	return nil
}
