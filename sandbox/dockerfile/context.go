package dockerfile

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/tree"
)

const (
	// Name is what Context calls the Dockerfile.
	Name       = ".referee.Dockerfile"
	ignoreName = ".dockerignore"
	maxBytes   = 256 << 10
)

// ErrUnreadable is wrapped when the repository lacks a usable input of the build.
var ErrUnreadable = errors.New("cannot read the build's files")

// Input is what a build is made of.
type Input struct {
	// Dockerfile is that file's content.
	Dockerfile string
	context    tree.Source
	ignored    *patternmatcher.PatternMatcher
}

// Read loads a Dockerfile, by its slash path in the folder of context, and the
// list of files to ignore.
func Read(context tree.Source, name string) (*Input, error) {
	root, err := os.OpenRoot(context.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	input := &Input{context: context}
	if input.Dockerfile, err = readFile(root, name); err == nil {
		input.ignored, err = readIgnored(root, name+ignoreName, path.Join(context.Below, ignoreName))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w; check the paths of the Dockerfile and its context", ErrUnreadable, err)
	}
	return input, nil
}

// readIgnored goes by the first of the files that exists.
func readIgnored(root *os.Root, names ...string) (*patternmatcher.PatternMatcher, error) {
	for _, name := range names {
		content, err := readFile(root, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		patterns, err := ignorefile.ReadAll(strings.NewReader(content))
		if err != nil {
			return nil, err
		}
		return patternmatcher.New(patterns)
	}
	return patternmatcher.New(nil)
}

func readFile(root *os.Root, name string) (string, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxBytes {
		return "", fmt.Errorf("%s is not a plain file of at most %d KiB", name, maxBytes>>10)
	}
	content, err := io.ReadAll(io.LimitReader(file, maxBytes))
	return string(content), err
}

// Context returns a function that writes the tar archive for the engine, or gives tree.ErrTooLarge.
func (in *Input) Context(ctx context.Context, maxBytes int64) func(io.Writer) error {
	return tree.Tar(0, func(add tree.Visitor) error {
		add = add.Within(maxBytes)
		// The engine drops the two once it has read them, as they are listed here.
		if err := errors.Join(add.File(Name, []byte(in.Dockerfile)), add.File(ignoreName, []byte(Name+"\n"+ignoreName+"\n"))); err != nil {
			return err
		}
		err := in.context.Walk(ctx, func(entry *tar.Header, content io.Reader) error {
			ignored, err := in.ignored.MatchesOrParentMatches(entry.Name)
			if err != nil {
				return fmt.Errorf("%w: %w; correct %s", ErrUnreadable, err, ignoreName)
			}
			// Nothing of the repository's may take the place of the checked Dockerfile.
			if top, _, _ := strings.Cut(entry.Name, "/"); ignored || top == Name || top == ignoreName {
				return nil
			}
			return add(entry, content)
		})
		if errors.Is(err, tree.ErrNoFolder) {
			return fmt.Errorf("%w: the context %q is not a folder; check its path", ErrUnreadable, in.context.Below)
		}
		return err
	})
}
