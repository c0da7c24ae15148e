package db

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// FolderLock keeps other processes out of a data folder.
type FolderLock struct{ file *os.File }

// A child shares its parent's lock from fork to exec. So the lock can outlive a process that was
// killed, for a moment, and closing the file is not enough to give it up.
const (
	folderTries = 50
	folderPause = 20 * time.Millisecond
)

// LockFolder makes a data folder if there is none, and takes its lock.
func LockFolder(dir string) (*FolderLock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(dir, "referee.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("the data folder must be writable: %w", err)
	}
	for range folderTries {
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return &FolderLock{file}, nil
		}
		time.Sleep(folderPause)
	}
	return nil, errors.Join(fmt.Errorf("another process is using %s; stop it, or give this one its own data folder: %w", dir, err), file.Close())
}

// Close lets another process have the folder. A nil lock holds nothing.
func (l *FolderLock) Close() error {
	if l == nil {
		return nil
	}
	return errors.Join(syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN), l.file.Close())
}
