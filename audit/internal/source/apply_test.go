package source

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

func TestWriteKeepsTheModeAndLeavesNothingBehind(t *testing.T) {
	root := tree{"a.js": "a\n"}.write(t)
	must(t, os.Chmod(filepath.Join(root, "a.js"), 0o750))
	must(t, Write(root, []audit.Edit{lineEdit("a.js", 1, "a\n", "b\n")}))
	entries, err := os.ReadDir(root)
	must(t, err)
	info, err := os.Stat(filepath.Join(root, "a.js"))
	must(t, err)
	if text := read(t, root, "a.js"); text != "b\n" || len(entries) != 1 || info.Mode() != 0o750 {
		t.Errorf("got %q with mode %v among %v", text, info.Mode(), entries)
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
