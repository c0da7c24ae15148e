package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// expectUploadable applies the rules of the upload-sarif Action, for a checkout at root, and gives how many results it would upload.
func expectUploadable(t *testing.T, root, file string) (results int) {
	t.Helper()
	var log struct {
		Runs []struct {
			Results []struct {
				Locations []struct {
					PhysicalLocation struct{ ArtifactLocation struct{ URI string } }
				}
			}
		}
	}
	must(t, json.Unmarshal([]byte(file), &log))
	if len(log.Runs) == 0 || len(log.Runs) > 20 || strings.Contains(file, "primaryLocationLineHash") {
		t.Errorf("%d runs, or a line hash that is not the Action's:\n%s", len(log.Runs), file)
	}
	for _, run := range log.Runs {
		if results += len(run.Results); run.Results == nil {
			t.Errorf("a run has no results:\n%s", file)
		}
		for _, result := range run.Results {
			if len(result.Locations) != 1 {
				t.Fatalf("a result has no location:\n%s", file)
			}
			_, err := os.Stat(filepath.Join(root, result.Locations[0].PhysicalLocation.ArtifactLocation.URI))
			must(t, err)
		}
	}
	return results
}

func TestTheSARIFOfASubfolderSuitsTheUploadAction(t *testing.T) {
	t.Parallel()
	root, sub := t.TempDir(), filepath.Join("packages", "mcp")
	must(t, os.CopyFS(filepath.Join(root, sub), os.DirFS(sampleRepo(t))))
	shell(t, root, "rm -rf packages/mcp/.git; git init -q; ln -s packages/mcp link")
	write(t, root, "saved/c.json", deletingTool)
	for _, tc := range [][2]string{
		{".", "--sandbox=none --no-cache packages/mcp"},
		{"link", "--sandbox=none --no-cache"},
		{sub, "--source=. -- sh recorded/replay.sh"},
		{".", "--cwd=packages/mcp -- sh recorded/replay.sh"},
		{"saved", "--catalog=c.json"},
		{".", "--catalog=saved/c.json --source=packages/mcp"},
	} {
		run := referee(t, filepath.Join(root, tc[0]), strings.Fields("audit --fail-on=none --format=sarif "+tc[1])...).expect(0)
		if expectUploadable(t, root, run.stdout) == 0 {
			t.Errorf("%s gave no result", tc)
		}
	}

	must(t, os.RemoveAll(filepath.Join(root, ".git")))
	withoutGit := program(filepath.Join(root, "saved"), "audit", "--format=sarif", "--catalog=c.json")
	withoutGit.Env = append(withoutGit.Env, "GITHUB_WORKSPACE="+root)
	finish(t, withoutGit).expect(1, `"uri": "saved/c.json"`)
}

func TestTheSARIFOfNoAuditSuitsTheUploadActionAndHasNoServersCategory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "bad.yml", "gait: {}")
	for _, args := range []string{"-- false", "--config=bad.yml -- false", "--sandbox=none --no-cache"} {
		run := referee(t, dir, strings.Fields("audit --format=sarif "+args)...).expect(2, `"id": "mcp-referee/"`, `"executionSuccessful": false`)
		expectUploadable(t, dir, run.stdout)
	}
}
