package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	cpuPeriodMicros = 100_000
	// maxTasks is the largest value that pids.max accepts.
	maxTasks = 1 << 22
)

// Limits are the bounds of one Group.
type Limits struct {
	MemoryBytes int64
	// Tasks counts processes and threads.
	Tasks int
	CPUs  float64
}

// Group is one command's control group, in every hierarchy.
type Group struct{ places []place }

// Create makes a group. It first adds the group's folders to the file journal,
// so that RemoveListed finds them should this process die.
func (p Parents) Create(name, journal string, limits Limits) (*Group, error) {
	g := &Group{}
	for _, at := range p.places {
		at.dir = filepath.Join(at.dir, name)
		g.places = append(g.places, at)
	}
	if err := appendLines(journal, g.dirs()); err != nil {
		return nil, err
	}
	for _, at := range g.places {
		if err := at.create(limits); err != nil {
			return nil, errors.Join(fmt.Errorf("set up the %s cgroup: %w", at.controller, err), g.Remove())
		}
	}
	return g, nil
}

func (at place) create(limits Limits) error {
	if err := os.MkdirAll(at.dir, 0o755); err != nil {
		return err
	}
	for _, s := range at.settings(limits) {
		if err := write(at.dir, s.file, s.value); err != nil && !errors.Is(err, s.tolerate) {
			return err
		}
	}
	return nil
}

type setting struct {
	file, value string
	// tolerate is a failure to write the setting that leaves the limit sound.
	tolerate error
}

func (at place) settings(limits Limits) []setting {
	memory := strconv.FormatInt(limits.MemoryBytes, 10)
	quota := strconv.FormatInt(int64(limits.CPUs*cpuPeriodMicros), 10)
	period := strconv.Itoa(cpuPeriodMicros)
	switch {
	case at.controller == Pids:
		return []setting{{"pids.max", strconv.Itoa(min(limits.Tasks, maxTasks)), nil}}
	// The swap files are missing where the kernel does not account for swap.
	case at.controller == Memory && at.v2:
		return []setting{{"memory.max", memory, nil}, {"memory.swap.max", "0", fs.ErrNotExist}}
	case at.controller == Memory:
		return []setting{{"memory.limit_in_bytes", memory, nil}, {"memory.memsw.limit_in_bytes", memory, fs.ErrNotExist}}
	case at.v2:
		return []setting{{"cpu.max", quota + " " + period, nil}}
	default:
		// Version 1 refuses a quota above that of a parent, which then holds.
		return []setting{{"cpu.cfs_period_us", period, nil}, {"cpu.cfs_quota_us", quota, syscall.EINVAL}}
	}
}

func (g *Group) dirs() []string {
	var dirs []string
	for _, at := range g.places {
		if !slices.Contains(dirs, at.dir) {
			dirs = append(dirs, at.dir)
		}
	}
	return dirs
}

// Add moves a process into the group. Its later children are born there.
func (g *Group) Add(pid int) error {
	for _, dir := range g.dirs() {
		if err := write(dir, "cgroup.procs", strconv.Itoa(pid)); err != nil {
			return fmt.Errorf("put the sandbox under its limits: %w", err)
		}
	}
	return nil
}

// OfContainer returns the group of the container that this process is in, for
// Reached alone.
func OfContainer() *Group {
	const root = "/sys/fs/cgroup"
	if _, err := os.Stat(root + "/cgroup.controllers"); err == nil {
		return &Group{places: []place{{controller: Memory, dir: root, v2: true}, {controller: Pids, dir: root, v2: true}}}
	}
	return &Group{places: []place{{controller: Memory, dir: root + "/memory"}, {controller: Pids, dir: root + "/pids"}}}
}

// Reached reports whether the kernel has killed a process for lack of Memory,
// or refused one for lack of Pids.
func (g *Group) Reached(c Controller) bool {
	for _, at := range g.places {
		switch {
		case at.controller != c:
		case c == Pids:
			return counted(at.dir, "pids.events", "max")
		case c == Memory && at.v2:
			return counted(at.dir, "memory.events", "oom_kill")
		case c == Memory:
			return counted(at.dir, "memory.oom_control", "oom_kill")
		}
	}
	return false
}

func counted(dir, file, event string) bool {
	words := readWords(dir, file)
	i := slices.Index(words, event)
	return i >= 0 && i+1 < len(words) && words[i+1] != "0"
}

// Remove removes the group, whose processes must be dead or dying.
func (g *Group) Remove() error { return removeAll(g.dirs()) }

// RemoveListed removes the groups in a journal whose names start with prefix.
// A missing journal lists none.
func RemoveListed(journal, prefix string) error {
	content, err := os.ReadFile(journal)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return removeAll(slices.DeleteFunc(strings.Split(string(content), "\n"), func(dir string) bool {
		return !strings.HasPrefix(filepath.Base(dir), prefix)
	}))
}

func removeAll(dirs []string) error {
	// A group is busy until its last process has finished dying.
	deadline := time.Now().Add(10 * time.Second)
	var failures []error
	for _, dir := range dirs {
		err := syscall.Rmdir(dir)
		for errors.Is(err, syscall.EBUSY) && time.Now().Before(deadline) {
			time.Sleep(5 * time.Millisecond)
			err = syscall.Rmdir(dir)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, fmt.Errorf("remove the cgroup %s: %w", dir, err))
		}
	}
	return errors.Join(failures...)
}

func appendLines(path string, lines []string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	return errors.Join(err, file.Close())
}
