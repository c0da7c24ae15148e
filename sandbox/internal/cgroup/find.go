// Package cgroup limits a command's memory, processes and CPU with control
// groups of either version, made below the ones that this process is in.
package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Controller is a kind of resource, by the kernel's name for it.
type Controller string

// The controllers that this package uses.
const (
	Memory Controller = "memory"
	Pids   Controller = "pids"
	CPU    Controller = "cpu"
)

var controllers = []Controller{Memory, Pids, CPU}

// ownLeaf is the version 2 group that this process moves to, since a group
// cannot both hold processes and hand controllers to its children.
const ownLeaf = "referee-main"

// place is a group's folder in the hierarchy that has one controller.
type place struct {
	controller Controller
	dir        string
	v2         bool
}

// Parents are the groups below which this process can make groups. The zero
// value has none, and makes groups that limit nothing.
type Parents struct{ places []place }

// Has reports whether new groups will have the controller.
func (p Parents) Has(c Controller) bool {
	return slices.ContainsFunc(p.places, func(at place) bool { return at.controller == c })
}

// Cure says how to get the controller, in a phrase that ends a sentence.
func Cure(c Controller) string { return cure(ownPlaces(), c) }

func cure(own []place, c Controller) string {
	if slices.ContainsFunc(own, func(at place) bool { return at.controller == c && !at.v2 }) {
		return "this host has cgroup v1, so run as root, or use the Docker sandbox."
	}
	// On version 2, root is no better off: it shares its group with the rest of its session.
	return "start it in a delegated cgroup, as deploy/systemd/mcp-referee.service and `systemd-run --user --scope -p Delegate=yes` do, " +
		"or use the Docker sandbox."
}

// Find returns the Parents of this process. On version 2 it may move the
// process one level down: if it is alone in its group, or with the others there
// if systemd has delegated the group.
func Find() Parents { return findOnce() }

var findOnce = sync.OnceValue(func() Parents {
	var parents Parents
	for _, at := range ownPlaces() {
		if unix.Access(at.dir, unix.W_OK) == nil && (!at.v2 || delegate(at)) && at.hasLimit() {
			parents.places = append(parents.places, at)
		}
	}
	return parents
})

func ownPlaces() []place {
	membership, _ := os.ReadFile("/proc/self/cgroup") // unreadable means none
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	return locate(string(membership), string(mounts))
}

// locate finds this process's own group for each controller.
func locate(membership, mounts string) []place {
	var places []place
	for _, c := range controllers {
		if dir := ownGroup(membership, mounts, "cgroup", string(c)); dir != "" {
			places = append(places, place{controller: c, dir: dir})
		} else if dir := ownGroup(membership, mounts, "cgroup2", ""); dir != "" {
			if filepath.Base(dir) == ownLeaf {
				dir = filepath.Dir(dir)
			}
			places = append(places, place{controller: c, dir: dir, v2: true})
		}
	}
	return places
}

// ownGroup returns "" if the hierarchy is not mounted. The version 2 hierarchy
// is listed with no controller.
func ownGroup(membership, mounts, fsType, controller string) string {
	lists := func(list string) bool { return slices.Contains(strings.Split(list, ","), controller) }
	var group string
	for line := range strings.Lines(membership) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 && lists(fields[1]) {
			group = fields[2]
		}
	}
	for line := range strings.Lines(mounts) {
		before, after, _ := strings.Cut(line, " - ")
		mount, source := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(source) < 3 || source[0] != fsType || (controller != "" && !lists(source[2])) {
			continue
		}
		// A container often has only its own part of the hierarchy mounted.
		root, mountPoint := mount[3], mount[4]
		if below, err := filepath.Rel(root, group); err == nil && filepath.IsLocal(below) {
			return filepath.Join(mountPoint, below)
		}
	}
	return ""
}

// delegate makes a version 2 group hand its controller to its children.
func delegate(at place) bool {
	name := string(at.controller)
	if !slices.Contains(readWords(at.dir, "cgroup.controllers"), name) {
		return false
	}
	if slices.Contains(readWords(at.dir, "cgroup.subtree_control"), name) {
		return true
	}
	// Only the root group, which has no type, may keep its processes.
	isRoot := len(readWords(at.dir, "cgroup.type")) == 0
	if members := readWords(at.dir, "cgroup.procs"); len(members) > 0 && !isRoot {
		leaf, alone := filepath.Join(at.dir, ownLeaf), slices.Equal(members, []string{strconv.Itoa(os.Getpid())})
		if !alone && !isDelegated(at.dir) || os.MkdirAll(leaf, 0o755) != nil {
			return false
		}
		for _, member := range members {
			_ = write(leaf, "cgroup.procs", member) // One may have ended. If one stays, the next write fails.
		}
	}
	return write(at.dir, "cgroup.subtree_control", "+"+name) == nil
}

// isDelegated reads the mark by which systemd leaves a group to its processes, such as a wrapper script and this one.
func isDelegated(dir string) bool {
	mark := make([]byte, 1)
	_, err := unix.Getxattr(dir, "user.delegate", mark)
	return err == nil && mark[0] == '1'
}

// hasLimit is false on a kernel built without CPU bandwidth control.
func (at place) hasLimit() bool {
	return at.v2 || at.controller != CPU || len(readWords(at.dir, "cpu.cfs_quota_us")) > 0
}

func readWords(dir, name string) []string {
	content, _ := os.ReadFile(filepath.Join(dir, name)) // a missing file has none
	return strings.Fields(string(content))
}

func write(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(value)
	return err
}
