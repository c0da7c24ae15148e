package sandbox_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

func TestOpenMakesAPrivateCopy(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend sandbox.Backend) {
		files := t.TempDir()
		writeFile(t, filepath.Join(files, "bin/tool"), "#!/bin/sh\necho ran", 0o750)
		writeFile(t, filepath.Join(files, "notes"), "original", 0o600)
		writeFile(t, filepath.Join(files, ".git/config"), "token", 0o644)
		writeFile(t, filepath.Join(files, "module/.git"), "gitdir: elsewhere", 0o644)
		must(t, os.Symlink("/no/such/target", filepath.Join(files, "link")))
		must(t, syscall.Mkfifo(filepath.Join(files, "fifo"), 0o644))

		// The workspaces are inside the folder, as when a home folder is audited.
		runner := newRunner(t, sandbox.Options{Backend: backend, Dir: filepath.Join(files, "state")})
		equal(t, "Backend", runner.Backend() == backend, backend != gVisor)
		w := open(t, runner, files)
		check(t, w,
			fact{"find . | LC_ALL=C sort | xargs", ". ./bin ./bin/tool ./link ./module ./notes"},
			fact{"readlink link", "/no/such/target"},
			fact{"find bin/tool -perm 750", "bin/tool"},
			fact{"echo changed >notes; cat notes", "changed"},
			fact{`[ "${PATH%%:*}" = "$HOME/.local/bin" ] && echo first`, "first"},
		)
		equal(t, "tool", output(t, w, sandbox.Command{Args: []string{"./tool"}, Dir: "bin"}), "ran")
		equal(t, "has an entry point", w.Entrypoint() != nil, false)

		original, err := os.ReadFile(filepath.Join(files, "notes"))
		must(t, err)
		equal(t, "the original", string(original), "original")
	})
}

func TestStateBelongsToOneWorkspace(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend sandbox.Backend) {
		runner := newRunner(t, sandbox.Options{Backend: backend})
		first, second := open(t, runner, t.TempDir()), open(t, runner, t.TempDir())
		output(t, first, shell(`echo a >work; echo b >"$HOME/home"; echo c >"$TMPDIR/tmp"`))
		equal(t, "the same workspace", output(t, first, shell(`cat work "$HOME/home"`)), "a\nb")
		equal(t, "another workspace", output(t, second, shell(`find . "$HOME" "$TMPDIR" -type f`)), "")
	})
}

func TestEnvironment(t *testing.T) {
	inTurn(t, backends, func(t *testing.T, backend sandbox.Backend) {
		t.Setenv("CANARY", "secret")
		t.Setenv("npm_config_registry", "https://user:secret@npm.example/path/")
		w := emptyWorkspace(t, sandbox.Options{Backend: backend})

		var names []string
		for line := range strings.Lines(output(t, w, sandbox.Command{Args: []string{"env"}, Env: []string{"GIVEN=1", "LANG=C"}})) {
			name, _, _ := strings.Cut(line, "=")
			names = append(names, name)
		}
		equal(t, "variables", strings.Join(names, " "), "PATH HOME TMPDIR GIVEN LANG")

		installing := output(t, w, sandbox.Command{Args: []string{"env"}, Registries: true})
		equal(t, "names the registry", strings.Contains(installing, "npm_config_registry=https://npm.example/path/\n"), true)
		equal(t, "holds a secret", strings.Contains(installing, "secret"), false)
	})
}

func TestCloseRemovesEverything(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend sandbox.Backend) {
		dir, outside := t.TempDir(), t.TempDir()
		writeFile(t, filepath.Join(outside, "kept"), "", 0o644)
		w := emptyWorkspace(t, sandbox.Options{Backend: backend, Dir: dir})
		output(t, w, shell(fmt.Sprintf(`mkdir -p a/b && touch a/b/c && ln -s '%s' link && chmod 0 a/b && chmod 500 a "$HOME"`, outside)))
		running := starter(w.Start).process(t, shell(stubborn))
		readLine(t, running.Stdout)

		held := heldByEngine(t, backend, dir)
		equal(t, "the engine holds something", held() > 0, isDocker(backend))

		must(t, w.Close())
		equal(t, "things left in the engine", held(), 0)
		errorMentions(t, running.Wait(), "killed")
		equal(t, "entries left", entries(t, dir), 0)
		equal(t, "entries behind the link", entries(t, outside), 1)
		_, err := w.Start(t.Context(), shell(":"))
		errorMentions(t, err, "closed")
	})
}

func TestBadPathsAreRefused(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend sandbox.Backend) {
		dir := t.TempDir()
		runner := newRunner(t, sandbox.Options{Backend: backend, Dir: dir})
		_, err := runner.Open(t.Context(), sandbox.Spec{Files: filepath.Join(t.TempDir(), "missing")})
		errorMentions(t, err, "missing", "no such file")
		equal(t, "entries left", entries(t, dir), 0)

		_, err = runner.Open(t.Context(), sandbox.Spec{Files: dir, Runtime: "node@../22"})
		errorMentions(t, err, "unknown runtime")
		_, err = runner.Open(t.Context(), sandbox.Spec{Files: dir, Dockerfile: "../Dockerfile"})
		equal(t, "is ErrNoImages", errors.Is(err, sandbox.ErrNoImages), !isDocker(backend))
		if isDocker(backend) {
			errorMentions(t, err, "outside the workspace")
		}

		w := open(t, runner, t.TempDir())
		for _, path := range []string{"..", "a/../..", "/usr"} {
			_, err := w.Start(t.Context(), sandbox.Command{Args: []string{"true"}, Dir: path})
			errorMentions(t, err, "outside the workspace")
		}
	})
}

func TestNewRefusesBadOptions(t *testing.T) {
	notPEM := filepath.Join(t.TempDir(), "not.pem")
	writeFile(t, notPEM, "text", 0o644)
	for want, opts := range map[string]sandbox.Options{
		`unknown sandbox "chroot"`: {Backend: "chroot"},
		`setting "ruby=ruby"`:      {Images: []string{"ruby=ruby"}},
		"memory limit":             {Limits: sandbox.Limits{MemoryBytes: -1}},
		"disk limit":               {Limits: sandbox.Limits{DiskBytes: -1}},
		"process limit":            {Limits: sandbox.Limits{Processes: -1}},
		"CPU limit is NaN":         {Limits: sandbox.Limits{CPUs: math.NaN()}},
		"CPU limit is 0.001":       {Limits: sandbox.Limits{CPUs: 0.001}},
		"no wildcard":              {Registries: []string{"*.example"}},
		"holds no certificate":     {CABundle: notPEM},
		"for workspaces":           {Dir: filepath.Join(notPEM, "below")},
	} {
		opts.DockerHost = "unix://" + notPEM
		_, err := sandbox.New(t.Context(), opts)
		errorMentions(t, err, want)
	}
}

func TestNoneSaysThatItEnforcesNothing(t *testing.T) {
	gaps := strings.Join(newRunner(t, sandbox.Options{Backend: sandbox.None}).Unenforced(), " ")
	equal(t, gaps, strings.Contains(gaps, "no sandbox"), true)
}
