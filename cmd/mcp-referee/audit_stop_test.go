package main

import (
	"bufio"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

var everyFile = []string{"audit", "-o", "r.txt", "--also=json=r.json", "--also=markdown=r.md", "--also=sarif=r.sarif"}

func expectStopInEveryFile(t *testing.T, dir, title, cause string) {
	t.Helper()
	var got audit.Report
	must(t, json.Unmarshal([]byte(read(t, dir, "r.json")), &got))
	if got.Verdict != audit.VerdictError || got.Problem.Title != title || !strings.Contains(got.Problem.Message, cause) {
		t.Errorf("want %q and %q, got %s and %+v", title, cause, got.Verdict, got.Problem)
	}
	for file, want := range map[string]string{"r.txt": strings.ToLower(title), "r.md": strings.ToLower(title), "r.sarif": `"runs"`} {
		if content := read(t, dir, file); !strings.Contains(content, want) {
			t.Errorf("%s lacks %q:\n%s", file, want, content)
		}
	}
}

func TestAnAuditThatStopsStillWritesEveryFile(t *testing.T) {
	t.Parallel()
	const other = "The audit could not run"
	for _, test := range []struct{ args, title, cause string }{
		{"--catalog=c.json --config=bad.yml", "The config is not valid", "bad.yml"},
		{"--catalog=c.json --config=absent.yml", other, "reading the config"},
		{"--catalog=absent.json", other, "reading the catalog"},
		{"--catalog=c.json --base-catalog=bad.yml", other, "bad.yml"},
		{"--base=absent --sandbox=none", other, "names no commit"},
		{"--url=ftp://localhost", other, "must start with"},
		{"--catalog=c.json --write", other, "--write needs --fix"},
		{"--catalog=c.json --also=html=r.html", other, "write each --also"},
	} {
		dir := t.TempDir()
		write(t, dir, "c.json", deletingTool)
		write(t, dir, "bad.yml", "gate: 7")
		write(t, dir, "r.txt", "Passed, in an earlier run")
		referee(t, dir, append(everyFile, strings.Fields(test.args)...)...).expect(exitNotAudited, test.cause)
		expectStopInEveryFile(t, dir, test.title, test.cause)
	}
}

func TestAnInterruptedAuditStillWritesEveryFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd := program(dir, append(everyFile, "--timeout=5m", "--", "sleep", "300")...)
	progress, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if lines.Text() == "starting sleep" {
			must(t, cmd.Process.Signal(os.Interrupt))
		}
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != exitNotAudited {
		t.Errorf("it ended with %v", err)
	}
	expectStopInEveryFile(t, dir, "The audit was interrupted", "signal")
}
