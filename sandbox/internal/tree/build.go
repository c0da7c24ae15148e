package tree

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// maxNameBytes is the longest name that common file systems take.
const maxNameBytes = 255

// Builder writes entries into the folders that a folder already holds. Each
// replaces what had its name, except that two folders merge. Nothing else may
// write there meanwhile.
type Builder struct {
	owner Owner
	left  int64
	// open leads from the top to the folder of the last entry.
	open []level
}

// level is a folder that is kept writable until the Builder leaves it.
type level struct {
	folder
	name    string
	mode    uint32
	modTime time.Time
}

// NewBuilder returns a Builder for dir. Its entries belong to owner, and give
// ErrTooLarge beyond maxBytes.
func NewBuilder(dir string, owner Owner, maxBytes int64) (*Builder, error) {
	top, err := openFolder(unix.AT_FDCWD, dir, 0o700)
	if err != nil {
		return nil, err
	}
	return &Builder{owner: owner, left: maxBytes, open: []level{{folder: top}}}, nil
}

// Close gives the last folders their modes and times.
func (b *Builder) Close() error { return errors.Join(b.leave(0), b.open[0].file.Close()) }

// Add is a Visitor. An entry that Source.Walk could not have produced gives an
// error that wraps ErrDamaged.
func (b *Builder) Add(entry *tar.Header, content io.Reader) error {
	parents, name, err := split(entry.Name)
	if err != nil {
		return err
	}
	// A hard link's file is found first, since that may take leaving its folder.
	source, sourceName := -1, ""
	if entry.Typeflag == tar.TypeLink {
		if source, sourceName, err = b.findFile(entry); err != nil {
			return err
		}
		defer unix.Close(source)
	}
	parent, err := b.enter(parents)
	if err != nil {
		return err
	}
	merging, err := b.makeRoom(parent, name, entry.Typeflag == tar.TypeDir)
	if err != nil {
		return err
	}
	if b.left -= cost(entry.Size); b.left < 0 {
		return ErrTooLarge
	}

	mode := uint32(entry.Mode & 0o777)
	switch entry.Typeflag {
	case tar.TypeDir:
		if !merging {
			err = unix.Mkdirat(parent, name, 0o700)
		}
		if err == nil {
			err = b.descend(name)
		}
		if err == nil {
			last := &b.open[len(b.open)-1]
			last.mode, last.modTime = mode, entry.ModTime
		}
	case tar.TypeLink:
		if err = unix.Linkat(source, sourceName, parent, name, 0); errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w: a hard link replaces its own file", ErrDamaged)
		}
	case tar.TypeSymlink:
		if entry.Linkname == "" || len(entry.Linkname) >= unix.PathMax {
			return fmt.Errorf("%w: the link %.100q has no usable target", ErrDamaged, entry.Name)
		}
		err = unix.Symlinkat(entry.Linkname, parent, name)
	default:
		err = writeFile(parent, name, mode, io.LimitReader(content, entry.Size))
	}
	if err == nil && b.owner != 0 {
		err = unix.Fchownat(parent, name, int(b.owner), int(b.owner), unix.AT_SYMLINK_NOFOLLOW)
	}
	if err == nil {
		err = setTime(parent, name, entry.ModTime)
	}
	if err != nil {
		return fmt.Errorf("write %.200q: %w", entry.Name, err)
	}
	return nil
}

func split(path string) (parents []string, name string, err error) {
	names := strings.Split(path, "/")
	isBad := func(name string) bool {
		return name == "" || name == "." || name == ".." || len(name) > maxNameBytes || strings.ContainsRune(name, 0)
	}
	if len(names) < 2 || len(names) > maxDepth+1 || slices.ContainsFunc(names, isBad) {
		return nil, "", fmt.Errorf("%w: it holds the path %.100q", ErrDamaged, path)
	}
	return names[:len(names)-1], names[len(names)-1], nil
}

// findFile returns a hard link's file, as a descriptor to close and a name in it.
func (b *Builder) findFile(link *tar.Header) (int, string, error) {
	parents, name, err := split(link.Linkname)
	if err != nil {
		return 0, "", err
	}
	parent, err := b.enter(parents)
	if err != nil {
		return 0, "", err
	}
	var stat unix.Stat_t
	err = unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if err != nil || isFolder(&stat) {
		return 0, "", fmt.Errorf("%w: the hard link %.100q leads to no file", ErrDamaged, link.Name)
	}
	fd, err := unix.FcntlInt(uintptr(parent), unix.F_DUPFD_CLOEXEC, 0)
	return fd, name, err
}

// enter opens the folder at the end of names, and returns its descriptor.
func (b *Builder) enter(names []string) (int, error) {
	shared := 0
	for shared < len(names) && shared+1 < len(b.open) && b.open[shared+1].name == names[shared] {
		shared++
	}
	if err := b.leave(shared); err != nil {
		return 0, err
	}
	for _, name := range names[shared:] {
		if err := b.descend(name); err != nil {
			return 0, err
		}
	}
	return b.open[len(b.open)-1].fd, nil
}

func (b *Builder) descend(name string) error {
	parent := b.open[len(b.open)-1].fd
	var stat unix.Stat_t
	if err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil || !isFolder(&stat) {
		return fmt.Errorf("%w: a path leads through %.100q, which is not a folder", ErrDamaged, name)
	}
	dir, err := openFolder(parent, name, 0o700)
	if err != nil {
		return err
	}
	b.open = append(b.open, level{dir, name, permissions(&stat), time.Unix(stat.Mtim.Unix())})
	return nil
}

// leave closes the folders that lie deeper than depth.
func (b *Builder) leave(depth int) error {
	var failure error
	for i := len(b.open) - 1; i > depth; i-- {
		l := b.open[i]
		failure = errors.Join(failure, unix.Fchmod(l.fd, l.mode), setTime(b.open[i-1].fd, l.name, l.modTime), l.file.Close())
	}
	b.open = b.open[:depth+1]
	return failure
}

// makeRoom removes what has the name, unless it is a folder to merge with.
// Writing in place instead would change a file's other names too.
func (b *Builder) makeRoom(parent int, name string, forFolder bool) (merging bool, err error) {
	var stat unix.Stat_t
	switch err := unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW); {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !isFolder(&stat):
		if stat.Nlink == 1 {
			b.left += cost(stat.Size)
		}
		return false, unix.Unlinkat(parent, name, 0)
	case forFolder:
		b.left += minEntryBytes
		return true, nil
	default:
		// No path has more than maxDepth folders, so nothing is hoisted.
		return false, (&remover{top: parent}).removeFolder(parent, name, 0)
	}
}

func writeFile(parent int, name string, mode uint32, content io.Reader) error {
	fd, err := unix.Openat(parent, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = io.Copy(file, content)
	return errors.Join(err, unix.Fchmod(fd, mode), file.Close())
}

func setTime(parent int, name string, modTime time.Time) error {
	at := unix.NsecToTimespec(modTime.UnixNano())
	return unix.UtimesNanoAt(parent, name, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
}
