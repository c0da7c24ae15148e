// Package tree copies, archives, measures and removes folders whose contents are
// hostile. Nothing in it follows a symbolic link below the folder that it is given.
package tree

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"strings"
)

// ErrTooLarge is returned for contents over the size that was allowed.
var ErrTooLarge = errors.New("the folder is too large")

// Owner is an id that serves as both user and group. Zero stands for this
// process's own.
type Owner int

// Take makes o the owner of path.
func (o Owner) Take(path string) error {
	if o == 0 {
		return nil
	}
	return os.Lchown(path, int(o), int(o))
}

// Visitor takes the entries of a tree, each folder before what is in it. An
// entry is a folder, a file with its content, a symbolic link or a hard link.
type Visitor func(entry *tar.Header, content io.Reader) error

// Under returns a Visitor that passes entries on as if they were in folder.
func (visit Visitor) Under(folder string) Visitor {
	return func(entry *tar.Header, content io.Reader) error {
		entry.Name = path.Join(folder, entry.Name)
		if entry.Typeflag == tar.TypeLink {
			entry.Linkname = path.Join(folder, entry.Linkname)
		}
		return visit(entry, content)
	}
}

// Within returns a Visitor that gives ErrTooLarge beyond maxBytes in all.
func (visit Visitor) Within(maxBytes int64) Visitor {
	return func(entry *tar.Header, content io.Reader) error {
		if maxBytes -= cost(entry.Size); maxBytes < 0 {
			return ErrTooLarge
		}
		return visit(entry, content)
	}
}

// File visits a file that anyone may read and execute.
func (visit Visitor) File(name string, content []byte) error {
	return visit(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o555, Size: int64(len(content))}, bytes.NewReader(content))
}

func cost(size int64) int64 { return max(size, minEntryBytes) }

// Tar returns a function that writes the tar archive of what fill adds, with owner for every entry.
func Tar(owner Owner, fill func(add Visitor) error) func(io.Writer) error {
	return func(out io.Writer) error {
		buffered := bufio.NewWriterSize(out, bufferBytes)
		archive := tar.NewWriter(buffered)
		err := fill(func(entry *tar.Header, content io.Reader) error {
			err := archive.WriteHeader(&tar.Header{
				Format:   tar.FormatPAX, // the others round times to seconds
				Typeflag: entry.Typeflag, Name: entry.Name, Linkname: entry.Linkname,
				Size: entry.Size, Mode: entry.Mode & 0o777, ModTime: entry.ModTime,
				Uid: int(owner), Gid: int(owner),
			})
			if err == nil && entry.Size > 0 {
				_, err = io.CopyN(archive, content, entry.Size)
			}
			return err
		})
		if err != nil {
			return err
		}
		return cmp.Or(archive.Close(), buffered.Flush())
	}
}

// FromTar visits the entries of a tar archive, leaving out special files.
func FromTar(ctx context.Context, archive io.Reader, visit Visitor) error {
	entries := tar.NewReader(archive)
	for ctx.Err() == nil {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch entry.Typeflag {
		case tar.TypeDir, tar.TypeSymlink, tar.TypeLink:
			entry.Name, entry.Size = strings.TrimSuffix(entry.Name, "/"), 0
		case tar.TypeReg:
		default:
			continue
		}
		if err := visit(entry, entries); err != nil {
			return err
		}
	}
	return ctx.Err()
}
