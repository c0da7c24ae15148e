package checkout

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Root gives the repository as seen from its top folder.
func (r *Repo) Root(ctx context.Context) (*Repo, error) {
	dir, err := r.run(ctx, nil, "rev-parse", "--show-toplevel")
	return &Repo{dir: string(bytes.TrimSuffix(dir, []byte("\n"))), env: r.env}, err
}

// PathOf gives the path by which a repository from Root knows a file, or nothing if the file is
// outside it. Links on the way into the repository are followed, and those that it holds are not.
func (r *Repo) PathOf(file string) (string, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	parts := strings.Split(file, "/")
	for end := range parts {
		reached, err := filepath.EvalSymlinks("/" + filepath.Join(parts[:end+1]...))
		if err != nil {
			break
		}
		if inside, err := filepath.Rel(r.dir, reached); err == nil && filepath.IsLocal(inside) {
			return filepath.Join(inside, filepath.Join(parts[end+1:]...)), nil
		}
	}
	return "", nil //nolint:nilerr // What cannot be resolved, such as a pipe, is outside.
}

// Tracks reports whether the index holds the path, or a link or submodule on the way to it.
func (r *Repo) Tracks(ctx context.Context, path string) (bool, error) {
	listing, err := r.run(ctx, nil, "ls-files", "-z", "--cached")
	return slices.ContainsFunc(strings.Split(string(listing), "\x00"), func(name string) bool { return strings.HasPrefix(path+"/", name+"/") }), err
}

// LinkOnTheWay gives the part of a path that is a link or a submodule in a commit, or nothing.
func (r *Repo) LinkOnTheWay(ctx context.Context, commit, path string) (string, error) {
	for ; path != "."; path = filepath.Dir(path) {
		entry, err := r.run(ctx, nil, "ls-tree", "--end-of-options", commit, path)
		if err != nil || bytes.HasPrefix(entry, []byte("120000 ")) || bytes.HasPrefix(entry, []byte("160000 ")) {
			return path, err
		}
	}
	return "", nil
}
