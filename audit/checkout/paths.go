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
	return "", nil
}

// InWorkTree reports whether a commit of everything would hold the path, or a link or submodule on the way to it.
func (r *Repo) InWorkTree(ctx context.Context, path string) (bool, error) {
	names, err := r.workTreeNames(ctx)
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(path+"/", name+"/") }), err
}
