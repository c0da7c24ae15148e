package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

// fakeBwrap puts a script first in PATH, where any user can run it.
func fakeBwrap(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	must(t, errors.Join(os.Chmod(dir, 0o755), os.Chmod(filepath.Dir(dir), 0o755)))
	writeFile(t, filepath.Join(dir, "bwrap"), "#!/bin/sh\n"+script, 0o755)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

// noEngine is an address at which nothing listens.
func noEngine(t *testing.T) string { return "unix://" + filepath.Join(t.TempDir(), "no.sock") }

func TestAutoPicksBubblewrapWithoutAnEngine(t *testing.T) {
	opts := sandbox.Options{Backend: sandbox.Auto, Dir: t.TempDir(), DockerHost: noEngine(t)}
	equal(t, "Backend", newRunner(t, opts).Backend(), sandbox.Bubblewrap)

	opts.DockerRuntime = "runsc"
	_, err := sandbox.New(t.Context(), opts)
	errorMentions(t, err, "no Docker engine answers")
}

func TestNoSandboxAtAll(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := sandbox.New(t.Context(), sandbox.Options{Backend: sandbox.Auto, Dir: t.TempDir(), DockerHost: noEngine(t)})
	equal(t, "is ErrUnavailable", errors.Is(err, sandbox.ErrUnavailable), true)
	errorMentions(t, err, "not installed", "install the bubblewrap package", "no Docker engine answers", "no.sock", "set DOCKER_HOST")
}

func TestRefusedUserNamespaces(t *testing.T) {
	newRunner(t, sandbox.Options{Backend: sandbox.Bubblewrap})
	fakeBwrap(t, `[ "$1" = --help ] && exit; echo "bwrap: setting up uid map: Permission denied" >&2; exit 1`)
	dir := t.TempDir()
	_, err := sandbox.New(t.Context(), sandbox.Options{Backend: sandbox.Bubblewrap, Dir: dir})
	equal(t, "is ErrUnavailable", errors.Is(err, sandbox.ErrUnavailable), true)
	errorMentions(t, err, "bwrap: setting up uid map", "refuses user namespaces", "AppArmor")
	equal(t, "entries left", entries(t, dir), 0)
}

func TestBubblewrapWithoutNewerOptions(t *testing.T) {
	newRunner(t, sandbox.Options{Backend: sandbox.Bubblewrap})
	installed, err := exec.LookPath("bwrap")
	must(t, err)
	fakeBwrap(t, fmt.Sprintf(`for arg; do case $arg in --help) exit;; --size|--disable-userns) exit 1;; esac; done; exec '%s' "$@"`, installed))

	runner, err := sandbox.New(t.Context(), sandbox.Options{Backend: sandbox.Bubblewrap, Dir: t.TempDir(), Limits: sandbox.Limits{DiskBytes: 4 * mebibyte}})
	must(t, err)
	wantLimit(t, run(t, open(t, runner, t.TempDir()), shell("for f in a b c; do head -c 2M /dev/zero >/tmp/$f; done")).err,
		sandbox.LimitError{Limit: sandbox.LimitDisk, Value: 4 * mebibyte}, "disk limit")
}
