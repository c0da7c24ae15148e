package source

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

func lineEdit(file string, line int, old, replacement string) audit.Edit {
	return audit.Edit{File: file, StartLine: line, EndLine: line, Old: old, New: replacement}
}

func TestGitAppliesTheDiff(t *testing.T) {
	filler := strings.Repeat("x\n", 20)
	root := tree{"crlf.js": "a\r\nb\r\nc\r\n", "my src/é.ts": "a\nb", "two.js": "a\n" + filler + "b\nc"}.write(t)
	want := tree{"crlf.js": "a\r\nb,\r\nB\r\nc\r\n", "my src/é.ts": "a\nb\nB", "two.js": "A\nA\n" + filler + "B\nc"}
	diff, err := Diff(root, []audit.Edit{
		lineEdit("two.js", 22, "b\n", "B\n"),
		lineEdit("crlf.js", 2, "b\r\n", "b,\r\nB\r\n"),
		lineEdit("my src/é.ts", 2, "b", "b\nB"),
		lineEdit("two.js", 1, "a\n", "A\nA\n"),
	})
	must(t, err)

	git := exec.CommandContext(t.Context(), "git", "apply")
	git.Dir, git.Stdin = root, strings.NewReader(diff)
	git.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(root)}
	if output, err := git.CombinedOutput(); err != nil {
		t.Fatalf("git apply: %v\n%s\n%s", err, output, diff)
	}
	for name, text := range want {
		if got := read(t, root, name); got != text {
			t.Errorf("%s is %q, want %q", name, got, text)
		}
	}
}

func TestWriteKeepsOwnerModeAndHardLinks(t *testing.T) {
	root := tree{"a.js": "a long line\n"}.write(t)
	file := filepath.Join(root, "a.js")
	must(t, os.Link(file, filepath.Join(root, "twin.js")))
	if os.Geteuid() == 0 {
		must(t, os.Chown(file, 1234, 5678))
	}
	must(t, os.Chmod(file, 0o750|os.ModeSetuid))
	describe := func() string {
		info, err := os.Stat(file)
		must(t, err)
		stat := info.Sys().(*syscall.Stat_t)
		return fmt.Sprint(info.Mode(), stat.Uid, stat.Gid, stat.Nlink)
	}
	before := describe()
	must(t, Write(root, []audit.Edit{lineEdit("a.js", 1, "a long line\n", "b\n")}))
	if after := describe(); after != before {
		t.Errorf("%s became %s", before, after)
	}
	expectFiles(t, root, tree{"a.js": "b\n", "twin.js": "b\n"})
}

// expectFiles also checks that nothing else is in the folder.
func expectFiles(t *testing.T, root string, want tree) {
	t.Helper()
	entries, err := os.ReadDir(root)
	must(t, err)
	got := tree{}
	for _, entry := range entries {
		got[entry.Name()] = read(t, root, entry.Name())
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %.40q, want %q", got, want)
	}
}

func TestAWriteThatFailsChangesNothing(t *testing.T) {
	const largestFile = 16 << 20
	for want, prepare := range map[string]func(t *testing.T, a, b string){
		`"b.js" is read-only; make it writable`: func(t *testing.T, _, b string) { must(t, os.Chmod(b, 0o444)) },
		"hard links to one file":                func(t *testing.T, a, b string) { must(t, errors.Join(os.Remove(b), os.Link(a, b))) },
		// The first file is written by then, and a part of the second.
		`could not write "b.js": file too large`: func(t *testing.T, _, _ string) {
			var limit syscall.Rlimit
			must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
			must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: largestFile, Max: limit.Max}))
			t.Cleanup(func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) })
		},
	} {
		t.Run(want, func(t *testing.T) {
			files := tree{"a.js": "old\n", "b.js": "old\n"}
			root := files.write(t)
			prepare(t, filepath.Join(root, "a.js"), filepath.Join(root, "b.js"))
			err := Write(root, []audit.Edit{lineEdit("a.js", 1, "old\n", "A\n"), lineEdit("b.js", 1, "old\n", strings.Repeat("B", largestFile+1))})
			if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "no file was changed") {
				t.Errorf("got %v", err)
			}
			expectFiles(t, root, files)
		})
	}
}

func TestOneBadEditChangesNothing(t *testing.T) {
	for name, bad := range map[string]audit.Edit{
		"stale":           lineEdit("src/b.js", 1, "other\n", "B\n"),
		"past the end":    lineEdit("src/b.js", 2, "", "B\n"),
		"line zero":       lineEdit("src/b.js", 0, "", "B\n"),
		"overlapping":     lineEdit("a.js", 1, "a\n", "B\n"),
		"missing":         lineEdit("gone.js", 1, "b\n", "B\n"),
		"outside":         lineEdit("../outside.js", 1, "b\n", "B\n"),
		"a linked file":   lineEdit("link.js", 1, "b\n", "B\n"),
		"a linked folder": lineEdit("linked/b.js", 1, "b\n", "B\n"),
	} {
		t.Run(name, func(t *testing.T) {
			files := tree{"root/a.js": "a\n", "root/src/b.js": "b\n", "outside.js": "b\n"}
			parent := files.write(t)
			root := filepath.Join(parent, "root")
			must(t, os.Symlink("src/b.js", filepath.Join(root, "link.js")))
			must(t, os.Symlink("src", filepath.Join(root, "linked")))
			edits := []audit.Edit{lineEdit("a.js", 1, "a\n", "A\n"), bad}
			if _, err := Diff(root, edits); err == nil {
				t.Error("Diff succeeded")
			}
			if Write(root, edits) == nil {
				t.Error("Write succeeded")
			}
			for name, text := range files {
				if got := read(t, parent, name); got != text {
					t.Errorf("%s became %q", name, got)
				}
			}
		})
	}
}
