// Package cache keeps opaque files by key within a disk budget, and evicts the least recently used.
// It never looks inside them, so what a sandbox wrote is never unpacked on the host.
package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	entrySuffix   = ".entry"
	partialSuffix = ".partial"
)

// Store is a folder of entries. Several goroutines and processes may share it.
type Store struct {
	dir    string
	budget int64
	// credit is how much more may be written before the folder has to be measured again.
	credit atomic.Int64
}

// Key names an entry.
type Key string

// KeyOf gives a key that differs whenever one of the parts does.
func KeyOf(parts ...string) Key {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return Key(hex.EncodeToString(hash.Sum(nil)))
}

// Open makes dir if need be, and clears away what dead writers left and what is over the budget.
func Open(dir string, budget int64) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	store := &Store{dir: dir, budget: budget}
	for _, partial := range store.files(partialSuffix) {
		if file, err := os.Open(filepath.Join(dir, partial.Name())); err == nil {
			if lock(file) == nil {
				_ = os.Remove(file.Name())
			}
			_ = file.Close()
		}
	}
	store.evict()
	return store, nil
}

// lock marks a file as being written, for as long as its writer lives.
func lock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }

func (s *Store) path(key Key) string { return filepath.Join(s.dir, string(key)+entrySuffix) }

// Get opens an entry, or gives nil if there is none. It stays readable if it is evicted meanwhile.
func (s *Store) Get(key Key) *os.File {
	file, err := os.Open(s.path(key))
	if err != nil {
		return nil
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now())
	return file
}

// Drop removes an entry.
func (s *Store) Drop(key Key) { _ = os.Remove(s.path(key)) }

// Put stores what write gives, whole or not at all.
func (s *Store) Put(key Key, write func(io.Writer) error) error {
	file, err := os.CreateTemp(s.dir, "*"+partialSuffix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	bounded := &boundedWriter{file, s.budget}
	if err := errors.Join(lock(file), write(bounded)); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), s.path(key)); err != nil {
		return err
	}
	_ = os.Chtimes(s.path(key), time.Time{}, time.Now()) // The file system's own clock is too coarse to order by.
	if written := s.budget - bounded.room; s.credit.Add(-written) < 0 {
		s.evict()
	}
	return nil
}

type boundedWriter struct {
	io.Writer
	room int64
}

func (w *boundedWriter) Write(p []byte) (int, error) {
	if w.room -= int64(len(p)); w.room < 0 {
		return 0, errors.New("it is larger than the whole cache may be")
	}
	return w.Writer.Write(p)
}

func (s *Store) files(suffix string) []fs.FileInfo {
	entries, _ := os.ReadDir(s.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, info)
		}
	}
	return files
}

// crowded is the number of entries from which measuring them all takes longer than an audit should wait.
const crowded = 1000

// evict frees a hundredth of the budget in a crowded folder, to be filled without measuring it again.
func (s *Store) evict() {
	entries := s.files(entrySuffix)
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var spare int64
	if len(entries) >= crowded {
		spare = s.budget / 100
	}
	s.credit.Store(spare)
	room := s.budget - spare
	for _, entry := range entries {
		if room -= entry.Size(); room < 0 {
			_ = os.Remove(filepath.Join(s.dir, entry.Name()))
		}
	}
}
