// Package sandboxtest helps tests that need a sandbox or npm to skip on a host
// without them, and to fail instead where REFEREE_TEST_STRICT is set.
package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

// Skip skips the test, or fails it if REFEREE_TEST_STRICT is not empty.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("REFEREE_TEST_STRICT") != "" {
		t.Fatalf("REFEREE_TEST_STRICT forbids skipping: %s", reason)
	}
	t.Skip(reason)
}

// Data returns the folder of third-party test data that REFEREE_TEST_DATA names. Without the variable it
// skips the test, also in a strict run: that data is not in the repository, and nothing installs it.
func Data(t testing.TB, needed string) string {
	t.Helper()
	dir := os.Getenv("REFEREE_TEST_DATA")
	if dir == "" {
		t.Skip("REFEREE_TEST_DATA does not name the folder with " + needed)
	}
	return dir
}

// leaveOutIfShort is for the slow parts. Whoever asks for -short means it, also in a strict run.
func leaveOutIfShort(t testing.TB, part string) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out tests that need " + part)
	}
}

// Runner returns a bubblewrap runner with the default limits, whose workspaces
// are in a temporary folder of the test. On a host without one, it calls Skip.
func Runner(t testing.TB) *sandbox.Runner {
	t.Helper()
	runner, err := sandbox.New(t.Context(), sandbox.Options{Backend: sandbox.Bubblewrap, Dir: t.TempDir()})
	if errors.Is(err, sandbox.ErrUnavailable) {
		Skip(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	return runner
}

// DockerOptions returns the options for the engine in REFEREE_TEST_DOCKER_HOST and
// its images in REFEREE_TEST_IMAGES, with workspaces in a temporary folder of the
// test. Without such an engine, it calls Skip.
func DockerOptions(t testing.TB) sandbox.Options {
	t.Helper()
	leaveOutIfShort(t, "Docker")
	host, images := os.Getenv("REFEREE_TEST_DOCKER_HOST"), os.Getenv("REFEREE_TEST_IMAGES")
	if host == "" || images == "" {
		Skip(t, "there is no Docker engine for tests; start one with .ci/docker-engine")
	}
	return sandbox.Options{Backend: sandbox.Docker, Dir: t.TempDir(), DockerHost: host, Images: strings.Split(images, ",")}
}

// NeedNPM calls Skip unless node and npm are installed and npm's registry answers.
func NeedNPM(t testing.TB) {
	t.Helper()
	leaveOutIfShort(t, "npm")
	if err := checkNPM(); err != nil {
		Skip(t, err.Error())
	}
}

var checkNPM = sync.OnceValue(func() error {
	for _, program := range []string{"node", "npm"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not installed", program)
		}
	}
	// With an empty cache, an answer can only come from the registry.
	cache, err := os.MkdirTemp("", "referee-npm-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(cache)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	view := exec.CommandContext(ctx, "npm", "view", "is-number@7.0.0", "version",
		"--cache", cache, "--fetch-retries=0", "--fetch-timeout=20000", "--no-update-notifier")
	view.Dir = cache
	if err := view.Run(); err != nil {
		return fmt.Errorf("npm cannot reach its registry: npm view: %w", err)
	}
	return nil
})
