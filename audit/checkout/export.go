package checkout

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
)

const maxReadBytes = 1 << 20

// blob is a file in a commit.
type blob struct {
	id   string
	path string
	mode fs.FileMode
	size int64
}

// blobs lists the files of a commit, or those at the given paths. Submodules are left out.
func (r *Repo) blobs(ctx context.Context, commit string, paths ...string) ([]blob, error) {
	listing, err := r.run(ctx, nil, append([]string{"ls-tree", "-r", "-z", "--long", "--end-of-options", commit}, paths...)...)
	if err != nil {
		return nil, err
	}
	var blobs []blob
	for line := range strings.SplitSeq(string(listing), "\x00") {
		details, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(details)
		if len(fields) != 4 || fields[1] != "blob" {
			continue
		}
		b := blob{id: fields[2], path: path, mode: 0o644}
		if b.size, err = strconv.ParseInt(fields[3], 10, 64); err != nil {
			return nil, fmt.Errorf("git lacks the content of %q; use a full clone", path)
		}
		switch fields[0] {
		case "100755":
			b.mode = 0o755
		case "120000":
			b.mode = fs.ModeSymlink
		}
		blobs = append(blobs, b)
	}
	return blobs, nil
}

// ReadFile gives a small regular file of a commit, or nil if the commit has none at that path.
func (r *Repo) ReadFile(ctx context.Context, commit, path string) ([]byte, error) {
	blobs, err := r.blobs(ctx, commit, path)
	switch {
	case err != nil || len(blobs) == 0:
		return nil, err
	case blobs[0].path != path || !blobs[0].mode.IsRegular() || blobs[0].size > maxReadBytes:
		return nil, fmt.Errorf("%w: %s must be a regular file of at most %d MiB", ErrRefused, path, maxReadBytes>>20)
	}
	return r.run(ctx, nil, "cat-file", "blob", blobs[0].id)
}

// Export writes the files of a commit into a new folder. Unlike git archive it ignores
// attributes, with which a commit could hide or rewrite its own files.
func (r *Repo) Export(ctx context.Context, commit, dir string) error {
	blobs, err := r.blobs(ctx, commit)
	if err != nil {
		return err
	}
	target, err := newFolder(dir)
	if err != nil {
		return err
	}
	defer target.close()

	var ids strings.Builder
	for _, b := range blobs {
		ids.WriteString(b.id + "\n")
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := r.command(running, nil, "cat-file", "--batch")
	cmd.Stdin = strings.NewReader(ids.String())
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	err = unpack(bufio.NewReaderSize(stdout, 64<<10), blobs, target)
	stop()
	_ = cmd.Wait() // Its output has been checked, and it may just have been killed.
	return errors.Join(err, ctx.Err())
}

func unpack(contents *bufio.Reader, blobs []blob, target *folder) error {
	for _, b := range blobs {
		header, err := contents.ReadString('\n')
		if want := fmt.Sprintf("%s blob %d\n", b.id, b.size); err != nil || header != want {
			return fmt.Errorf("git cat-file gave %q for %q", header, b.path)
		}
		if err := target.add(b.path, b.mode, b.size, io.LimitReader(contents, b.size)); err != nil {
			return err
		}
		if _, err := contents.Discard(1); err != nil {
			return err
		}
	}
	return nil
}
