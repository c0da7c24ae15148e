package cgroup

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

func TestLocate(t *testing.T) {
	const unified = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
	allIn := func(dir string) []place { return []place{{Memory, dir, true}, {Pids, dir, true}, {CPU, dir, true}} }
	for name, tc := range map[string]struct {
		membership, mounts string
		want               []place
	}{
		"version 2":          {"0::/system.slice/app.service\n", unified, allIn("/sys/fs/cgroup/system.slice/app.service")},
		"already moved down": {"0::/app/" + ownLeaf + "\n", unified, allIn("/sys/fs/cgroup/app")},
		"nothing mounted":    {"0::/\n", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n", nil},
		"version 1 in a container": {
			"5:cpuset:/other\n4:memory:/docker/abc/job\n3:cpu,cpuacct:/docker/abc\n2:pids:/elsewhere\n",
			"40 36 0:36 /docker/abc /cg/memory rw - cgroup cgroup rw,memory\n" +
				"41 36 0:37 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n" +
				"42 36 0:38 /docker/abc /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n" +
				"43 36 0:39 /docker/abc /cg/pids rw - cgroup cgroup rw,pids\n",
			[]place{{Memory, "/cg/memory/job", false}, {CPU, "/cg/cpu,cpuacct", false}},
		},
	} {
		if diff := cmp.Diff(tc.want, locate(tc.membership, tc.mounts), cmp.AllowUnexported(place{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// files stands in for the kernel's: plain files under the same names.
type files map[string]string

func (f files) writeIn(t *testing.T, dir string) {
	t.Helper()
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func (f files) wantIn(t *testing.T, dir string) {
	t.Helper()
	for name, want := range f {
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestVersion2Group(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "job")
	files{"memory.max": "", "pids.max": "", "cpu.max": "", "cgroup.procs": ""}.writeIn(t, dir)
	parents := Parents{[]place{{Memory, parent, true}, {Pids, parent, true}, {CPU, parent, true}}}

	group, err := parents.Create("job", filepath.Join(parent, "journal"), Limits{MemoryBytes: 4096, Tasks: 9, CPUs: 1.5})
	if err != nil {
		t.Fatal(err)
	}
	if err := group.Add(42); err != nil {
		t.Fatal(err)
	}
	files{"memory.max": "4096", "pids.max": "9", "cpu.max": "150000 100000", "cgroup.procs": "42", "../journal": dir + "\n"}.wantIn(t, dir)

	files{"memory.events": "max 7\noom 0\noom_kill 0\n", "pids.events": "max 2\n"}.writeIn(t, dir)
	if group.Reached(Memory) || !group.Reached(Pids) {
		t.Error("want the process limit reached, and the memory limit only pressed against")
	}
	files{"memory.events": "max 9\noom 1\noom_kill 1\n"}.writeIn(t, dir)
	if !group.Reached(Memory) {
		t.Error("a kill for lack of memory went unnoticed")
	}
}

func TestDelegateMovesOnlyThisProcess(t *testing.T) {
	self := strconv.Itoa(os.Getpid())
	for members, want := range map[string]files{
		self:         {"cgroup.subtree_control": "+memory", ownLeaf + "/cgroup.procs": self},
		self + "\n1": {"cgroup.subtree_control": "", ownLeaf + "/cgroup.procs": ""},
	} {
		dir := t.TempDir()
		files{
			"cgroup.type": "domain", "cgroup.controllers": "memory pids", "cgroup.subtree_control": "",
			"cgroup.procs": members, ownLeaf + "/cgroup.procs": "",
		}.writeIn(t, dir)
		if delegate(place{CPU, dir, true}) {
			t.Error("delegated a controller that the group lacks")
		}
		if got := delegate(place{Memory, dir, true}); got != (members == self) {
			t.Errorf("with members %q, delegate gives %v", members, got)
		}
		want.wantIn(t, dir)
	}
}

func TestDelegateMovesOthersTooWhereSystemdHasDelegatedTheGroup(t *testing.T) {
	dir := t.TempDir()
	files{
		"cgroup.type": "domain", "cgroup.controllers": "memory", "cgroup.subtree_control": "", "cgroup.procs": "7", ownLeaf + "/cgroup.procs": "",
	}.writeIn(t, dir)
	if err := unix.Setxattr(dir, "user.delegate", []byte("1"), 0); err != nil {
		t.Skipf("the temporary folder takes no extended attributes: %v", err)
	}
	if !delegate(place{Memory, dir, true}) {
		t.Error("the delegated group was not used")
	}
	files{"cgroup.subtree_control": "+memory", ownLeaf + "/cgroup.procs": "7"}.wantIn(t, dir)
}

func TestRootIsTheCureOnlyOnVersion1(t *testing.T) {
	own := []place{{Memory, "/v1", false}, {Pids, "/v2", true}}
	if v1, v2 := cure(own, Memory), cure(own, Pids); !strings.Contains(v1, "as root") || strings.Contains(v2, "root") || !strings.Contains(v2, "Delegate=yes") {
		t.Errorf("on version 1 %q, and on version 2 %q", v1, v2)
	}
}
