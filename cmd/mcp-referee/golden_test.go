package main

import (
	"encoding/json"
	"flag"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/checks"
)

var update = flag.Bool("update", false, "rewrite the files in testdata/golden")

const goldenDir = "testdata/golden"

func expectGolden(t *testing.T, name, got string) {
	t.Helper()
	if *update {
		write(t, goldenDir, name, got)
	}
	if diff := cmp.Diff(read(t, goldenDir, name), got); diff != "" {
		t.Errorf("%s differs; if that is meant, run go test ./cmd/mcp-referee -run Golden -update\n%s", name, diff)
	}
}

// goldenAudit checks all four formats of one audit that fails the gate, and gives its report.
func goldenAudit(t *testing.T, name, dir string, args ...string) (report audit.Report) {
	t.Helper()
	out, flags := t.TempDir(), []string{"audit", "--fix"}
	files := map[string]string{"text": name + ".txt", "json": name + ".json", "sarif": name + ".sarif", "markdown": name + ".md"}
	for format, file := range files {
		flags = append(flags, "--also="+format+"="+filepath.Join(out, file))
	}
	referee(t, dir, append(flags, args...)...).expect(exitGateNotMet)
	for _, file := range files {
		expectGolden(t, file, read(t, out, file))
	}
	must(t, json.Unmarshal([]byte(read(t, out, files["json"])), &report))
	return report
}

func TestGoldenReportsOfTheMocks(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"vulnerable", "noisy"} {
		goldenAudit(t, name, t.TempDir(), "--", self, "mock", name)
	}
}

func TestGoldenReportsAndCommentOfTheSample(t *testing.T) {
	t.Parallel()
	report := goldenAudit(t, "sample", sampleRepo(t), "--base=main", "--sandbox=none", "--no-cache")
	const commit = "0123456789abcdef0123456789abcdef01234567"
	plan, err := checks.NewPlan(checks.Input{
		Report: report, Commit: commit, FileURL: "https://github.example/example/server/blob/" + commit, PageURL: "https://referee.example/run",
	})
	must(t, err)
	expectGolden(t, "sample-comment.md", plan.Comment)
}
