package sandbox_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// TestProcess holds what is true of every Process, however it was started.
func TestProcess(t *testing.T) {
	suite := func(t *testing.T, start starter) {
		t.Run("exit status", start.testExitStatus)
		t.Run("conversation", start.testConversation)
		t.Run("output outlives Wait", start.testOutputOutlivesWait)
		t.Run("Wait beside a reader", start.testWaitBesideReader)
		t.Run("writers", start.testWriters)
		t.Run("context", start.testContext)
		t.Run("Close", start.testClose)
		t.Run("background child", start.testBackgroundChild)
		t.Run("bad commands", start.testBadCommands)
	}
	t.Run("trusted", func(t *testing.T) { suite(t, sandbox.StartTrusted) })
	eachBackend(t, func(t *testing.T, backend sandbox.Backend) {
		suite(t, emptyWorkspace(t, sandbox.Options{Backend: backend}).Start)
	})
}

func (start starter) testExitStatus(t *testing.T) {
	must(t, start.run(t, shell("exit 0")).err)
	for _, tc := range []struct {
		script, message string
		want            sandbox.ExitError
	}{
		{"exit 3", "exit status 3", sandbox.ExitError{Code: 3}},
		{"exit 137", "exit status 137", sandbox.ExitError{Code: 137}},
		{"kill -s KILL $$", "killed by signal 9 (killed)", sandbox.ExitError{Code: 137, Signal: syscall.SIGKILL}},
	} {
		err := start.run(t, shell(tc.script)).err
		exit, ok := errors.AsType[*sandbox.ExitError](err)
		if !ok {
			t.Fatalf("%s: got %v, want an ExitError", tc.script, err)
		}
		equal(t, tc.script, *exit, tc.want)
		equal(t, tc.script, exit.Error(), tc.message)
	}
}

func (start starter) testConversation(t *testing.T) {
	p := start.process(t, sandbox.Command{Args: []string{"cat"}})
	for _, line := range []string{"one", "two"} {
		_, err := io.WriteString(p.Stdin, line+"\n")
		must(t, err)
		equal(t, "echo", readLine(t, p.Stdout), line)
	}
	must(t, p.Stdin.Close())
	must(t, p.Wait())
	must(t, p.Stdin.Close())
	if _, err := io.WriteString(p.Stdin, "late"); err == nil {
		t.Error("a write to a dead command succeeded")
	}
}

func (start starter) testOutputOutlivesWait(t *testing.T) {
	p := start.process(t, shell("head -c 8000 /dev/zero"))
	must(t, p.Wait())
	got, err := io.ReadAll(p.Stdout)
	must(t, err)
	equal(t, "bytes read", len(got), 8000)
}

func (start starter) testWaitBesideReader(t *testing.T) {
	p := start.process(t, shell("head -c 3000000 /dev/zero; exit 4"))
	var waiting sync.WaitGroup
	for range 3 {
		waiting.Go(func() { errorMentions(t, p.Wait(), "exit status 4") })
	}
	n, err := io.Copy(io.Discard, p.Stdout)
	waiting.Wait()
	must(t, err)
	equal(t, "bytes read", n, 3000000)
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, errors.New("full") }

func (start starter) testWriters(t *testing.T) {
	got := start.run(t, shell("echo out >/dev/stdout; head -c 200000 /dev/zero >/dev/stderr"))
	must(t, got.err)
	equal(t, "stdout", got.stdout, "out")
	equal(t, "bytes of stderr", len(got.stderr), 200000)

	var both bytes.Buffer
	cmd := shell("echo 1; echo 2 >&2; echo 3; echo 4 >&2")
	cmd.Stdout, cmd.Stderr = &both, &both
	p := start.process(t, cmd)
	must(t, p.Wait())
	equal(t, "Process.Stdout", p.Stdout, nil)
	equal(t, "one writer for both", both.String(), "1\n2\n3\n4\n")

	cmd = shell("head -c 200000 /dev/zero && head -c 200000 /dev/zero >&2")
	cmd.Stdout = brokenWriter{}
	must(t, start.process(t, cmd).Wait())
}

const stubborn = `trap '' TERM; sleep 1000 & echo ready; wait`

func (start starter) testContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p, err := start(ctx, shell(stubborn))
	must(t, err)
	defer p.Close()
	readLine(t, p.Stdout)
	cancel()
	_, err = io.ReadAll(p.Stdout)
	must(t, err)
	equal(t, "Wait", p.Wait(), context.Canceled)

	_, err = start(ctx, shell(":"))
	equal(t, "Start after the end of the context", err, context.Canceled)
}

func (start starter) testClose(t *testing.T) {
	p := start.process(t, shell(stubborn))
	readLine(t, p.Stdout)
	var blocked sync.WaitGroup
	blocked.Go(func() {
		_, err := io.ReadAll(p.Stdout)
		equal(t, "a read cut short by Close", err, nil)
	})
	blocked.Go(func() {
		if _, err := p.Stdin.Write(make([]byte, 4<<20)); err == nil {
			t.Error("a write that nobody read succeeded")
		}
	})
	must(t, p.Close())
	blocked.Wait()
	must(t, p.Close())
	errorMentions(t, p.Wait(), "killed by signal 9")
}

func (start starter) testBackgroundChild(t *testing.T) {
	got := start.run(t, shell("sleep 1000 & echo done"))
	must(t, got.err)
	equal(t, "stdout", got.stdout, "done")
}

func (start starter) testBadCommands(t *testing.T) {
	for want, cmd := range map[string]sandbox.Command{
		"the command is empty":                         {},
		`"no-such-program": executable file not found`: {Args: []string{"no-such-program"}},
		`"./no-such-file": no such file`:               {Args: []string{"./no-such-file"}},
		`"sh": executable file not found`:              {Args: []string{"sh"}, Env: []string{"PATH=/no-such-folder"}},
		"there is no folder":                           {Args: []string{"true"}, Dir: "no-such-folder"},
		"NAME=value":                                   {Args: []string{"true"}, Env: []string{"NAME"}},
		"NUL":                                          {Args: []string{"true", "a\x00b"}},
	} {
		_, err := start(t.Context(), cmd)
		errorMentions(t, err, want)
	}
}

func TestStartTrustedUsesTheHost(t *testing.T) {
	t.Setenv("INHERITED", "yes")
	t.Setenv("REPLACED", "old")
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "script"), "#!/bin/sh\necho $INHERITED $REPLACED; touch made", 0o755)
	got := starter(sandbox.StartTrusted).run(t, sandbox.Command{Args: []string{"./script"}, Dir: dir, Env: []string{"REPLACED=new"}})
	must(t, got.err)
	equal(t, "environment", got.stdout, "yes new")
	_, err := os.Stat(filepath.Join(dir, "made"))
	must(t, err)
}

// Job control puts the child in a process group of its own, out of reach.
func TestStartTrustedIsNotHeldUpByADaemon(t *testing.T) {
	if _, err := os.Stat("/bin/bash"); err != nil {
		sandboxtest.Skip(t, "job control without a terminal needs bash")
	}
	got := starter(sandbox.StartTrusted).run(t, sandbox.Command{Args: []string{"/bin/bash", "-c", "set -m; sleep 1000 & echo $!"}})
	must(t, got.err)
	daemon, err := strconv.Atoi(strings.TrimSpace(got.stdout))
	must(t, err)
	must(t, syscall.Kill(daemon, syscall.SIGKILL))
}
