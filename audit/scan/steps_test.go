package scan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit/cache"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// leakedToken is put together here, so that no scanner takes it for a real one.
var leakedToken = "ghp_" + strings.Repeat("k3Qz9XbT7mWd", 3)

func TestStepsTellWhatWasRunAndWhatWasCached(t *testing.T) {
	t.Parallel()
	runner, err := sandbox.New(t.Context(), sandbox.Options{Backend: sandbox.None, Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	kept, err := cache.Open(t.TempDir(), 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	treeWith := func(name, build string) string {
		dir := filepath.Join(t.TempDir(), "tree")
		servers := fmt.Sprintf("servers: [{name: %s, install: echo %s, build: %q, start: sh recorded/replay.sh}]", name, leakedToken, build)
		if err := os.CopyFS(dir, os.DirFS("../../cmd/mcp-referee/sample/base")); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, config.Path), []byte(servers), 0o600); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	base := treeWith("former", "echo built")
	for _, audit := range []struct {
		build string
		want  []string
	}{
		{"true", []string{"head install online: TOKEN", "head build: ", "head start: ", "base install online: TOKEN", "base build: built", "base start: "}},
		{"echo again", []string{"head install online: TOKEN", "head build: again", "head start: ", "base list cached: "}},
		{`printf '\033[31mno\007'; exit 3`, []string{"head install online: TOKEN", `head build failed: no\u{7}`}},
	} {
		result, err := Scanner{Cache: kept}.Checkout(t.Context(), runner, Trees{Head: treeWith("notes", audit.build), Base: base})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, step := range result.Steps {
			words := []string{step.Side, string(step.Stage)}
			for mark, is := range map[string]bool{"online": step.Online, "cached": step.Cached, "failed": step.Failed} {
				if is {
					words = append(words, mark)
				}
			}
			if strings.HasPrefix(step.Log, "(masked-GitHub-token-") {
				step.Log = "TOKEN"
			}
			got = append(got, strings.Join(words, " ")+": "+step.Log)
			if step.Server != "notes" || strings.Contains(step.Command, leakedToken) || (step.Took > 0) == step.Cached {
				t.Errorf("after %q: %+v", audit.build, step)
			}
		}
		if diff := cmp.Diff(audit.want, got); diff != "" {
			t.Errorf("after %q: %s", audit.build, diff)
		}
	}
}

func TestSourceLinesHoldNoSecretAndFollowNoLink(t *testing.T) {
	dir := t.TempDir()
	key := "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(strings.Repeat("k3Qz9XbT7mWd", 5)+"\n", 4) + "-----END PRIVATE KEY-----\n"
	err := os.CopyFS(filepath.Join(dir, "tree"), fstest.MapFS{
		"src/plain.ts": {Data: []byte("\ufeffone\n" + leakedToken + "\nthree\n")},
		"key.ts":       {Data: []byte(key)},
		"large.ts":     {Data: make([]byte, 1<<20)},
		"link.ts":      {Data: []byte("src/plain.ts"), Mode: os.ModeSymlink},
		"linked":       {Data: []byte("src"), Mode: os.ModeSymlink},
	})
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "outside.ts"), []byte("outside"), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	result := Result{Root: filepath.Join(dir, "tree")}
	if lines := result.SourceLines("src/plain.ts"); len(lines) != 3 || lines[0] != "one" || slices.Contains(lines, leakedToken) {
		t.Errorf("got %q", lines)
	}
	for _, file := range []string{"key.ts", "large.ts", "link.ts", "linked/plain.ts", "../outside.ts", "missing.ts"} {
		if lines := result.SourceLines(file); lines != nil {
			t.Errorf("%s gives %d lines", file, len(lines))
		}
	}
}
