package source

import (
	"context"
	"encoding/json"
	"io"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/mcp"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// list starts a server of the test's own in dir, and gives what it lists.
func list(t *testing.T, dir string, args ...string) *audit.Catalog {
	t.Helper()
	catalog, failure := mcp.Collector{Timeout: 3 * time.Minute, Dial: func(ctx context.Context, log io.Writer) (mcp.Transport, error) {
		process, err := sandbox.StartTrusted(ctx, sandbox.Command{Args: args, Dir: dir, Stderr: log, Env: []string{"FASTMCP_CHECK_FOR_UPDATES=off"}})
		if err != nil {
			return nil, err
		}
		return mcp.Stdio(process, process.Stdin, process.Stdout), nil
	}}.Collect(t.Context())
	if failure != nil {
		t.Fatalf("%s\n%s", failure.Message, failure.Log)
	}
	return catalog
}

// fixAndList applies the fixes of the findings to the server in root, and checks that it then
// lists what each fix's patch says. relist builds and lists the server.
func fixAndList(t *testing.T, root string, relist func() *audit.Catalog, findings ...audit.Finding) *audit.Catalog {
	t.Helper()
	result := mustLocate(t, Request{Root: root, Dir: ".", Findings: findings, Catalog: relist().Mask()})
	must(t, Write(root, Edits(result.Splices)))
	catalog := relist()
	for _, finding := range findings {
		listed := catalog.Mask().Find(finding.Kind, finding.Name).Raw()
		if finding.Kind == audit.KindServer {
			listed, _ = json.Marshal(audit.Catalog{Instructions: catalog.Instructions})
		}
		for _, op := range finding.Fix.Patch {
			got := jsontree.Lenient(listed)
			keys := jsontree.Keys(op.Path)
			for i, key := range keys {
				if i == 1 && keys[0] == "arguments" {
					got = argumentNamed(got, key)
				} else {
					got = got.Step(key)
				}
			}
			// An SDK may add defaults beside the keys that were set.
			want := op.Value
			if got.IsObject() {
				want, _ = jsonpatch.MergePatch(got.Raw(), op.Value)
			}
			if got.Canonical() != jsontree.Lenient(want).Canonical() {
				t.Errorf("%s %s lists %s at %s, want %s", finding.Kind, finding.Name, got.Raw(), op.Path, op.Value)
			}
		}
	}
	return catalog
}

func argumentNamed(arguments *jsontree.Value, name string) *jsontree.Value {
	for _, argument := range arguments.Items() {
		if argument.Get("name").Text() == name {
			return argument
		}
	}
	return nil
}
