package build

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/mcp"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

func TestOneBuildIsStartedInSeveralWays(t *testing.T) {
	runner, err := sandbox.New(t.Context(), sandbox.Options{Backend: sandbox.None, Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	tree := filepath.Join(t.TempDir(), "tree")
	if err := os.CopyFS(tree, os.DirFS("../../cmd/mcp-referee/sample/base")); err != nil {
		t.Fatal(err)
	}
	// The sample serves what its source declares, so this start lists the one tool that TOOL names.
	const start = `test -e built && printf '[\n{"name":"%s"}\n]\n' "$TOOL" >src/tools.ts && exec sh recorded/replay.sh`
	var stages []audit.Stage
	b := &Build{
		Runner: runner, Tree: tree, Collector: mcp.Collector{Timeout: time.Minute},
		Server:   recipe.Server{Recipe: audit.Recipe{Path: ".", Install: "true", Build: "touch built", Start: start, Env: []string{"TOOL=first"}}},
		Progress: func(string, string) {}, Record: func(step Step) { stages = append(stages, step.Stage) },
	}
	first, err := b.Launch(t.Context())
	if err != nil || first.Failure != nil {
		t.Fatalf("%v %+v", err, first.Failure)
	}
	variant := first.Start
	variant.Recipe.Env = []string{"TOOL=second"}
	second, err := b.List(t.Context(), variant)
	if err := b.Close(second, err); err != nil || second.Failure != nil {
		t.Fatalf("%v %+v", err, second.Failure)
	}
	for name, listing := range map[string]Listing{"first": first, "second": second} {
		if listing.Catalog.Find(audit.KindTool, name) == nil {
			t.Errorf("the %s start lists %s", name, listing.Catalog.Raw().Tools)
		}
	}
	if diff := cmp.Diff([]audit.Stage{audit.StageInstall, audit.StageBuild, audit.StageStart, audit.StageStart}, stages); diff != "" {
		t.Error(diff)
	}
}
