package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/cgroup"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/tree"
)

const (
	workspacePrefix = "referee-sandbox-"
	// cgroupJournal, in a workspace's folder, lists the cgroups made for it.
	cgroupJournal = "cgroups"
	// engineJournal, beside it, names what a Docker engine holds for it.
	engineJournal = "docker"
)

// lease is a workspace's folder with a lock on it. The kernel drops the lock
// when its holder dies, which tells abandoned folders from live ones without
// trusting process ids.
type lease struct {
	dir  string
	lock *os.File
	// background is work in the folder that release waits for, and onRelease, if set, is called last.
	background sync.WaitGroup
	onRelease  func()
}

// errNotOurs means that a folder is in use, gone, or another user's.
var errNotOurs = errors.New("the folder is not free to take")

func newLease(parent string) (*lease, error) {
	// A Sweep can take the folder between its creation and its lock.
	for range 100 {
		dir, err := os.MkdirTemp(parent, workspacePrefix)
		if err != nil {
			return nil, err
		}
		l, err := takeLease(dir)
		if errors.Is(err, errNotOurs) {
			_ = os.Remove(dir) // empty, and of no use to anyone
			continue
		}
		return l, err
	}
	return nil, fmt.Errorf("cannot keep a lock on a new folder in %s; use a local file system", parent)
}

func takeLease(dir string) (*lease, error) {
	lock, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, errNotOurs
	}
	if err != nil {
		return nil, err
	}
	if err := lockOwnFolder(lock); err != nil {
		lock.Close()
		return nil, err
	}
	return &lease{dir: dir, lock: lock}, nil
}

func lockOwnFolder(folder *os.File) error {
	opened, err := folder.Stat()
	if err != nil {
		return err
	}
	if int(opened.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return errNotOurs
	}
	err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return errNotOurs
	}
	if err != nil {
		return fmt.Errorf("lock %s: %w", folder.Name(), err)
	}
	if current, err := os.Lstat(folder.Name()); err != nil || !os.SameFile(opened, current) {
		return errNotOurs
	}
	return nil
}

// release removes the folder and what its journals list. If some of that stays,
// so does the folder, for a later Sweep to find.
func (l *lease) release(b backend) error {
	defer l.lock.Close()
	if l.onRelease != nil {
		defer l.onRelease()
	}
	l.background.Wait()
	if err := b.clear(l.dir); err != nil {
		return err
	}
	if _, err := os.Lstat(filepath.Join(l.dir, engineJournal)); err == nil {
		return nil // it is in another engine
	}
	err := cgroup.RemoveListed(filepath.Join(l.dir, cgroupJournal), filepath.Base(l.dir))
	if err == nil {
		err = tree.Remove(l.dir)
	}
	if err != nil {
		return fmt.Errorf("remove the workspace %s: %w", l.dir, err)
	}
	return nil
}

// Scratch makes a private folder in the temporary one, which the caller removes. If the caller is
// killed instead, the next Sweep of a Runner without Options.Dir does.
func Scratch() (dir string, remove func() error, err error) {
	l, err := newLease(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	return l.dir, func() error { return errors.Join(tree.Remove(l.dir), l.lock.Close()) }, nil
}

// Sweep removes the workspaces that dead processes of this user left under
// Options.Dir, with their cgroups, containers, volumes and images. It leaves
// those of live processes alone, and those in an engine that it does not use.
func (r *Runner) Sweep() error {
	entries, err := os.ReadDir(r.dir)
	if err != nil {
		return fmt.Errorf("look for abandoned workspaces: %w", err)
	}
	var failures []error
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), workspacePrefix) {
			continue
		}
		l, err := takeLease(filepath.Join(r.dir, entry.Name()))
		if err == nil {
			err = l.release(r.backend)
		}
		if !errors.Is(err, errNotOurs) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
