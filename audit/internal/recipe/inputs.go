package recipe

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
)

const (
	maxInputBytes  = 16 << 20
	maxInputsBytes = 32 << 20
	maxInputs      = 5000
)

// inputs gathers the files that decide an install.
type inputs struct {
	tree    *tree
	content map[string][]byte
	size    int
	// incomplete means that one could not be taken, so that the install needs the whole checkout.
	incomplete bool
}

func (t *tree) newInputs() *inputs { return &inputs{tree: t, content: map[string][]byte{}} }

// add takes those of names that exist in dir.
func (in *inputs) add(dir string, names ...string) {
	for _, name := range names {
		name = path.Join(dir, name)
		if _, taken := in.content[name]; taken || in.incomplete {
			continue
		}
		switch content, err := in.tree.root.Read(name, maxInputBytes); {
		case err == nil:
			in.put(name, content)
		case !errors.Is(err, fs.ErrNotExist):
			in.incomplete = true
		}
	}
}

func (in *inputs) put(name string, content []byte) {
	in.content[name] = content
	in.size += len(content)
	in.incomplete = in.incomplete || in.size > maxInputsBytes || len(in.content) > maxInputs
}

func (in *inputs) clone() *inputs {
	copied := *in
	copied.content = maps.Clone(in.content)
	return &copied
}

// dependencies is nil if the inputs are incomplete.
func (in *inputs) dependencies(install, finish string) *Dependencies {
	if in.incomplete {
		return nil
	}
	dependencies := &Dependencies{Install: install, Finish: finish}
	for _, name := range slices.Sorted(maps.Keys(in.content)) {
		dependencies.Files = append(dependencies.Files, File{Path: name, Content: in.content[name]})
	}
	return dependencies
}
