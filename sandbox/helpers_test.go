package sandbox_test

import (
	"bufio"
	"bytes"
	"cmp"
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

// gVisor stands for Docker with that runtime. settled knows it.
const gVisor sandbox.Backend = "gvisor"

var (
	sandboxes = []sandbox.Backend{sandbox.Bubblewrap, sandbox.Docker, gVisor}
	backends  = append([]sandbox.Backend{sandbox.None}, sandboxes...)
)

// eachBackend runs a test of the conformance suite on every back end.
func eachBackend(t *testing.T, test func(*testing.T, sandbox.Backend)) {
	t.Helper()
	inParallel(t, backends, test)
}

// eachSandbox runs a test on every back end that claims to confine.
func eachSandbox(t *testing.T, test func(*testing.T, sandbox.Backend)) {
	t.Helper()
	inParallel(t, sandboxes, test)
}

func inParallel(t *testing.T, backends []sandbox.Backend, test func(*testing.T, sandbox.Backend)) {
	t.Helper()
	t.Parallel()
	inTurn(t, backends, func(t *testing.T, backend sandbox.Backend) {
		t.Parallel()
		test(t, backend)
	})
}

// inTurn is for tests that change or examine this whole process.
func inTurn(t *testing.T, backends []sandbox.Backend, test func(*testing.T, sandbox.Backend)) {
	t.Helper()
	for _, backend := range backends {
		t.Run(string(backend), func(t *testing.T) { test(t, backend) })
	}
}

func isDocker(backend sandbox.Backend) bool { return backend == sandbox.Docker || backend == gVisor }

// settled never leaves the choice of an engine to the environment.
func settled(t testing.TB, opts sandbox.Options) sandbox.Options {
	t.Helper()
	opts.Backend = cmp.Or(opts.Backend, sandbox.Bubblewrap)
	if isDocker(opts.Backend) {
		engine := sandboxtest.DockerOptions(t)
		if opts.Backend == gVisor {
			opts.DockerRuntime = "runsc"
		}
		opts.Backend, opts.DockerHost = sandbox.Docker, cmp.Or(opts.DockerHost, engine.DockerHost)
		opts.Images = append(engine.Images, opts.Images...)
	}
	if opts.Dir == "" {
		opts.Dir = t.TempDir()
	}
	return opts
}

func newRunner(t *testing.T, opts sandbox.Options) *sandbox.Runner {
	t.Helper()
	runner, err := sandbox.New(t.Context(), settled(t, opts))
	if errors.Is(err, sandbox.ErrUnavailable) {
		sandboxtest.Skip(t, err.Error())
	}
	must(t, err)
	return runner
}

func open(t *testing.T, runner *sandbox.Runner, files string) *sandbox.Workspace {
	t.Helper()
	return openSpec(t, runner, sandbox.Spec{Files: files})
}

func openSpec(t *testing.T, runner *sandbox.Runner, spec sandbox.Spec) *sandbox.Workspace {
	t.Helper()
	w, err := runner.Open(t.Context(), spec)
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

// fact is a shell script, and what it has to print.
type fact struct{ script, want string }

// check tries all the facts in one command, since containers are slow to start.
func check(t *testing.T, w *sandbox.Workspace, facts ...fact) {
	t.Helper()
	const mark = "--next--"
	var script strings.Builder
	for _, f := range facts {
		script.WriteString(f.script + "\necho " + mark + "\n")
	}
	got := run(t, w, shell(script.String()))
	answers := strings.Split(got.stdout, mark)
	if got.err != nil || len(answers) != len(facts)+1 {
		t.Fatalf("%v\n%s\n%s", got.err, got.stdout, got.stderr)
	}
	for i, f := range facts {
		if answer := strings.TrimSpace(answers[i]); answer != f.want {
			t.Errorf("%s: got %q, want %q\n%s", f.script, answer, f.want, got.stderr)
		}
	}
}

func readLine(t *testing.T, r io.Reader) string {
	t.Helper()
	line, err := bufio.NewReader(r).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(line)
}

func must(t testing.TB, err error) {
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

func wantLimit(t *testing.T, err error, want sandbox.LimitError, message string) {
	t.Helper()
	got, ok := errors.AsType[*sandbox.LimitError](err)
	if !ok {
		t.Fatalf("got %v, want a LimitError", err)
	}
	equal(t, "limit", *got, want)
	errorMentions(t, got, message)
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
