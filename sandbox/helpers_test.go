package sandbox_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// eachBackend runs a test of the conformance suite on every back end.
func eachBackend(t *testing.T, test func(*testing.T, sandbox.Backend)) {
	t.Helper()
	for _, backend := range []sandbox.Backend{sandbox.None, sandbox.Bubblewrap} {
		t.Run(string(backend), func(t *testing.T) { test(t, backend) })
	}
}

// eachSandbox runs a test on every back end that claims to confine.
func eachSandbox(t *testing.T, test func(*testing.T, sandbox.Backend)) {
	t.Helper()
	t.Run(string(sandbox.Bubblewrap), func(t *testing.T) { test(t, sandbox.Bubblewrap) })
}

func newRunner(t *testing.T, opts sandbox.Options) *sandbox.Runner {
	t.Helper()
	if opts.Dir == "" {
		opts.Dir = t.TempDir()
	}
	runner, err := sandbox.New(t.Context(), opts)
	if errors.Is(err, sandbox.ErrUnavailable) {
		sandboxtest.Skip(t, err.Error())
	}
	must(t, err)
	return runner
}

func open(t *testing.T, runner *sandbox.Runner, files string) *sandbox.Workspace {
	t.Helper()
	w, err := runner.Open(t.Context(), sandbox.Spec{Files: files})
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

func emptyWorkspace(t *testing.T, opts sandbox.Options) *sandbox.Workspace {
	t.Helper()
	return open(t, newRunner(t, opts), t.TempDir())
}

// starter is Workspace.Start or StartTrusted.
type starter func(context.Context, sandbox.Command) (*sandbox.Process, error)

func shell(script string) sandbox.Command {
	return sandbox.Command{Args: []string{"sh", "-c", script}}
}

func (start starter) process(t *testing.T, cmd sandbox.Command) *sandbox.Process {
	t.Helper()
	p, err := start(t.Context(), cmd)
	must(t, err)
	t.Cleanup(func() { must(t, p.Close()) })
	return p
}

type result struct {
	stdout, stderr string
	err            error
}

func (start starter) run(t *testing.T, cmd sandbox.Command) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	p := start.process(t, cmd)
	must(t, p.Stdin.Close())
	err := p.Wait()
	return result{strings.TrimSpace(stdout.String()), strings.TrimSpace(stderr.String()), err}
}

func run(t *testing.T, w *sandbox.Workspace, cmd sandbox.Command) result {
	t.Helper()
	return starter(w.Start).run(t, cmd)
}

// output returns what a command that has to succeed printed.
func output(t *testing.T, w *sandbox.Workspace, cmd sandbox.Command) string {
	t.Helper()
	got := run(t, w, cmd)
	if got.err != nil {
		t.Fatalf("%q: %v\n%s\n%s", cmd.Args, got.err, got.stdout, got.stderr)
	}
	return got.stdout
}

func readLine(t *testing.T, r io.Reader) string {
	t.Helper()
	line, err := bufio.NewReader(r).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(line)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func errorMentions(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got error %v, want one that mentions %q", err, phrase)
		}
	}
}

func writeFile(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), mode))
	must(t, os.Chmod(path, mode))
}

func entries(t *testing.T, dir string) int {
	t.Helper()
	list, err := os.ReadDir(dir)
	must(t, err)
	return len(list)
}
