package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

var demoOutput = []string{
	`Check run "MCP Referee": failure`, "-29.17", "src/tools.ts:36  warning", "Summary comment",
	"```suggestion", "SARIF for refs/pull/1/head: complete",
}

// bareHost gives a PATH with git and a shell, and so without bubblewrap and Node.js.
func bareHost(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"git", "sh"} {
		path, err := exec.LookPath(name)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(dir, name)))
	}
	return "PATH=" + dir
}

func TestWithoutASandboxOnlyTheDemosOwnSampleRuns(t *testing.T) {
	t.Parallel()
	dir, path := sampleRepo(t), bareHost(t)
	bare := func(args ...string) finished {
		cmd := program(dir, args...)
		cmd.Env = append(cmd.Env, path)
		return finish(t, cmd)
	}
	bare("demo").expect(0, append(demoOutput, "runs its own sample WITHOUT a sandbox")...)
	bare("demo", "--repo", dir).expect(2, "sandbox")
	bare("audit").expect(2, "--sandbox none")
	serve := []string{"serve", "--github-url=http://127.0.0.1:1", "--app-id=1", "--private-key-file=package.json", "--webhook-secret=s", "--data-dir", t.TempDir()}
	bare(serve...).expect(2, "sandbox")
	bare(append(serve, "--sandbox=none")...).expect(2, "only in a sandbox")
}

func TestDemoInTheSandbox(t *testing.T) {
	t.Parallel()
	sandboxtest.Runner(t)
	referee(t, "", "demo").expect(0, append(demoOutput, "runs in a bubblewrap sandbox")...)
	dir := sampleRepo(t)
	referee(t, "", "demo", "--repo", dir, "--base", "main", "--head", "change").expect(0, demoOutput...)
	referee(t, "", "demo", "--repo", dir, "--base", "trunk").expect(2, "--base trunk must name a commit")
}
