package sandbox_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

func TestToolsOutsideUsrAreShownWithoutTheirNeighbours(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	prefix, bin := filepath.Join(home, ".nvm/v22"), filepath.Join(home, ".local/bin")
	writeFile(t, filepath.Join(prefix, "bin/node"), "#!/bin/sh\necho private node", 0o755)
	writeFile(t, filepath.Join(prefix, "include/node/node.h"), "", 0o644)
	writeFile(t, filepath.Join(prefix, "etc/npmrc"), "_authToken=canary", 0o644)
	writeFile(t, filepath.Join(bin, "uv"), "#!/bin/sh\necho private uv", 0o755)
	writeFile(t, filepath.Join(bin, "deploy"), "canary", 0o755)
	writeFile(t, filepath.Join(home, "pnpm/package.json"), "its package", 0o644)
	writeFile(t, filepath.Join(home, "pnpm/bin/pnpm.sh"), "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../package.json\"", 0o755)
	must(t, os.Symlink("../../pnpm/bin/pnpm.sh", filepath.Join(bin, "pnpm")))
	writeFile(t, filepath.Join(home, ".ssh/id"), "canary", 0o644)
	t.Setenv("PATH", filepath.Join(prefix, "bin")+":"+bin+":"+os.Getenv("PATH"))

	check(t, emptyWorkspace(t, sandbox.Options{Backend: sandbox.Bubblewrap}),
		fact{"node", "private node"},
		fact{"uv", "private uv"},
		fact{"pnpm", "its package"},
		fact{fmt.Sprintf("grep -rl canary '%s'", home), ""},
		fact{fmt.Sprintf("touch '%s/new' || echo read-only", prefix), "read-only"},
	)

	for _, backend := range []sandbox.Backend{sandbox.Bubblewrap, sandbox.None} {
		runner := newRunner(t, sandbox.Options{Backend: backend})
		before := identity(t, runner, "node")
		equal(t, "the identity again", identity(t, runner, "node"), before)
		writeFile(t, filepath.Join(prefix, "bin/node"), "#!/bin/sh\necho upgraded for "+string(backend), 0o755)
		equal(t, "the same identity after an upgrade", identity(t, runner, "node") == before, false)
	}
}

func TestHostCompilersWork(t *testing.T) {
	if _, err := os.Stat("/usr/bin/cc"); err != nil {
		sandboxtest.Skip(t, "there is no C compiler in /usr")
	}
	t.Parallel()
	files := t.TempDir()
	writeFile(t, filepath.Join(files, "main.c"), "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n", 0o644)
	check(t, open(t, newRunner(t, sandbox.Options{Backend: sandbox.Bubblewrap}), files),
		fact{"cc main.c && ./a.out", "built"}, fact{"go env GOOS", "linux"})
}

func TestCondaVirtualenvSurvivesSaving(t *testing.T) {
	prefix := os.Getenv("REFEREE_TEST_PYTHON")
	if prefix == "" {
		sandboxtest.Skip(t, "REFEREE_TEST_PYTHON does not name a conda environment with python and uv")
	}
	t.Setenv("PATH", filepath.Join(prefix, "bin")+":"+os.Getenv("PATH"))
	runner := newRunner(t, sandbox.Options{Backend: sandbox.Bubblewrap})
	first := open(t, runner, t.TempDir())
	output(t, first, shell("uv venv --offline --python python3"))
	check(t, openSpec(t, runner, sandbox.Spec{Files: t.TempDir(), Saved: readers(saved(t, first, ""))}),
		fact{`.venv/bin/python -c 'import ssl, sys; print(sys.prefix)'`, "/sandbox/work/.venv"})
}
