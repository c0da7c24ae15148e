package checkout

import (
	"context"
	"strings"
)

// Change is a path that a commit adds or alters.
type Change struct {
	Path      string
	Submodule bool
}

// Changes lists what head adds or alters since base. An empty head stands for the index.
func (r *Repo) Changes(ctx context.Context, base, head string) (changes []Change, err error) {
	// .gitmodules could hide a submodule's change.
	options := []string{"-z", "--raw", "--relative", "--no-renames", "--diff-filter=d", "--ignore-submodules=none", "--end-of-options", base}
	args := append([]string{"diff-index", "--cached"}, options...)
	if head != "" {
		args = append(append([]string{"diff-tree", "-r"}, options...), head)
	}
	listing, err := r.run(ctx, nil, append(args, "--")...)
	// Each change is ":OLDMODE NEWMODE OLDID NEWID STATUS" and then its path.
	for fields := strings.Split(string(listing), "\x00"); len(fields) > 1; fields = fields[2:] {
		_, modes, _ := strings.Cut(fields[0], " ")
		changes = append(changes, Change{Path: fields[1], Submodule: strings.HasPrefix(modes, "160000 ")})
	}
	return changes, err
}
