package sandbox_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

const mebibyte = 1 << 20

func admitsGap(runner *sandbox.Runner, limit string) bool {
	return strings.Contains(strings.Join(runner.Unenforced(), " "), "The "+limit+" limit")
}

func TestMemoryHog(t *testing.T) {
	eachSandbox(t, func(t *testing.T, backend sandbox.Backend) {
		runner := newRunner(t, sandbox.Options{Backend: backend, Limits: sandbox.Limits{MemoryBytes: 64 * mebibyte}})
		w := open(t, runner, t.TempDir())
		const hog = "dd if=/dev/zero of=/dev/null count=1 bs="
		if admitsGap(runner, "memory") {
			errorMentions(t, run(t, w, shell(hog+"256M")).err, "exit status 1")
		} else {
			// The shell outlives the hog, and would hang.
			wantLimit(t, run(t, w, shell(hog+"256M; sleep 1000")).err,
				sandbox.LimitError{Limit: sandbox.LimitMemory, Value: 64 * mebibyte}, "memory limit of 64 MiB")
		}
		must(t, run(t, w, shell(hog+"8M")).err)
	})
}

func TestSpawner(t *testing.T) {
	eachSandbox(t, func(t *testing.T, backend sandbox.Backend) {
		runner := newRunner(t, sandbox.Options{Backend: backend, Limits: sandbox.Limits{Processes: 32}})
		w := open(t, runner, t.TempDir())
		spawn := func(count string) result { return run(t, w, shell("for i in $(seq "+count+"); do sleep 1000 & done")) }
		if got := spawn("200"); admitsGap(runner, "process") {
			equal(t, got.stderr, got.err != nil && strings.Contains(got.stderr, "fork"), true)
		} else {
			wantLimit(t, got.err, sandbox.LimitError{Limit: sandbox.LimitProcesses, Value: 32}, "limit of 32 processes")
		}
		must(t, spawn("30").err)
	})
}

func TestDiskFiller(t *testing.T) {
	eachSandbox(t, func(t *testing.T, backend sandbox.Backend) {
		runner := newRunner(t, sandbox.Options{Backend: backend, Limits: sandbox.Limits{DiskBytes: 4 * mebibyte}})
		want := sandbox.LimitError{Limit: sandbox.LimitDisk, Value: 4 * mebibyte}
		const threeFiles = "for f in a b c; do head -c 2M /dev/zero >$f || exit; done"
		for name, script := range map[string]string{
			"one file":             "head -c 64M /dev/zero >file",
			"and then hangs":       threeFiles + "; sleep 1000",
			"the home folder":      "cd; " + threeFiles,
			"the temporary folder": "cd /tmp; " + threeFiles,
			"unreadable folders":   "for d in a b c; do mkdir $d; head -c 2M /dev/zero >$d/f; chmod 0 $d; done",
			"empty files":          "seq 2000 | xargs touch",
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				wantLimit(t, run(t, open(t, runner, t.TempDir()), shell(script)).err, want, "disk limit of 4 MiB")
			})
		}
		t.Run("not with hard links", func(t *testing.T) {
			must(t, run(t, open(t, runner, t.TempDir()), shell("head -c 2M /dev/zero >a; ln a b; ln a c")).err)
		})
		t.Run("from the start", func(t *testing.T) {
			files := t.TempDir()
			writeFile(t, filepath.Join(files, "large"), strings.Repeat("x", 5*mebibyte), 0o644)
			_, err := runner.Open(t.Context(), sandbox.Spec{Files: files})
			wantLimit(t, err, want, "disk limit of 4 MiB")
		})
	})
}

// cgroupsOf returns the cgroups made for the workspaces in dir.
func cgroupsOf(t *testing.T, dir string) []string {
	t.Helper()
	journals, err := filepath.Glob(filepath.Join(dir, "*/cgroups"))
	must(t, err)
	var cgroups []string
	for _, journal := range journals {
		content, err := os.ReadFile(journal)
		must(t, err)
		cgroups = append(cgroups, strings.Fields(string(content))...)
	}
	return cgroups
}

func TestCPUQuota(t *testing.T) {
	dir := t.TempDir()
	runner := newRunner(t, sandbox.Options{Backend: sandbox.Bubblewrap, Dir: dir, Limits: sandbox.Limits{CPUs: 0.5}})
	starter(open(t, runner, t.TempDir()).Start).process(t, shell("read -r line"))

	var quota string
	for _, cgroup := range cgroupsOf(t, dir) {
		for _, name := range []string{"cpu.max", "cpu.cfs_quota_us"} {
			if content, err := os.ReadFile(filepath.Join(cgroup, name)); err == nil {
				quota = strings.Fields(string(content))[0]
				members, err := os.ReadFile(filepath.Join(cgroup, "cgroup.procs"))
				must(t, err)
				equal(t, "processes under the quota", len(strings.Fields(string(members))), 2)
			}
		}
	}
	equal(t, "has a quota of half a core", quota == "50000", !admitsGap(runner, "CPU"))
}

func TestStoppingTheFirstProcessGainsNothing(t *testing.T) {
	eachSandbox(t, func(t *testing.T, backend sandbox.Backend) {
		w := emptyWorkspace(t, sandbox.Options{Backend: backend, Limits: sandbox.Limits{DiskBytes: 4 * mebibyte}})
		got := run(t, w, shell("read -r line; kill -s STOP 1; for f in a b c; do head -c 2M /dev/zero >$f; done; sleep 1000"))
		if backend == gVisor && strings.Contains(got.stderr, "gave no answer") {
			errorMentions(t, got.err, "killed")
		} else {
			wantLimit(t, got.err, sandbox.LimitError{Limit: sandbox.LimitDisk, Value: 4 * mebibyte}, "disk limit")
		}
	})
}
