package scan

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/checkout"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
)

func TestWhatAServersFilesDeclare(t *testing.T) {
	type tree = map[string]string // The key "" is the version that the server reports.
	node := func(version string, more ...string) tree {
		files := tree{"s/package.json": `{"name":"@a/s","version":"` + version + `"}`}
		for i := 0; i < len(more); i += 2 {
			files[more[i]] = more[i+1]
		}
		return files
	}
	const set, major, minor = ".changeset/a.md", "---\r\n'@a/b': patch\r\n\"@a/s\": major\r\n---\r\nDrop x", "---\n'@a/s': minor\n---\n'@a/s': major"
	for name, test := range map[string]struct {
		base, head tree
		want       string
	}{
		"a major bump":           {node("1.9.0"), node("2.0.0-rc.1"), "version `2.0.0-rc.1` in `s/package.json`"},
		"a minor bump":           {node("1.9.0"), node("1.10.0"), ""},
		"a minor bump below 1.0": {node("0.9.3"), node("0.10.0"), "version `0.10.0`"},
		"a patch below 1.0":      {node("0.9.3"), node("0.9.4"), ""},
		"a step back":            {node("2.0.0"), node("1.0.0"), ""},
		"a new year":             {node("2025.12.1"), node("2026.1.1"), ""},
		"another package's bump": {node("1.0.0", "package.json", `{"version":"1.0.0"}`), node("1.0.0", "package.json", `{"version":"2.0.0"}`), ""},
		"the package above":      {tree{"package.json": `{"version":"1.0.0"}`}, tree{"package.json": `{"version":"2.0.0"}`}, "in `package.json`"},
		"server.json":            {node("1.0.0", "s/server.json", `{"version":"1.0.0"}`), node("1.0.0", "s/server.json", `{"version":"2.0.0"}`), "server.json"},
		"pyproject.toml": {
			tree{"s/pyproject.toml": "[tool.poetry]\nversion = '0.1.0'"}, tree{"s/pyproject.toml": "[project]\nversion = '0.2.0'"}, "pyproject.toml"},
		"a Go module":                 {tree{"s/go.mod": "module a.example/s"}, tree{"s/go.mod": "module a.example/s/v2"}, "version `v2` in `s/go.mod`"},
		"a reported version":          {tree{"s/go.mod": "module s", "": "0.1.0"}, tree{"s/go.mod": "module s", "": "0.2.0"}, "the server's version"},
		"one that is not the package": {node("1.0.0", "", "1.0.0"), node("1.0.0", "", "2.0.0"), ""},
		"a Python SDK's version":      {tree{"s/pyproject.toml": "", "": "2.9.0"}, tree{"s/pyproject.toml": "", "": "3.0.1", "s/uv.lock": "3.0.1"}, ""},
		"a Python server's own": {
			tree{"s/pyproject.toml": "", "": "2.9.0"}, tree{"s/pyproject.toml": "", "": "3.0.1", "s/v.py": "V = '3.0.1'"}, "the server's version"},
		"a major changeset":           {node("1.0.0"), node("1.0.0", set, major), "the changeset `.changeset/a.md`"},
		"one that is made major":      {node("1.0.0", set, minor), node("1.0.0", set, major), "the changeset"},
		"one that the base has":       {node("1.0.0", set, major), node("1.0.0", set, major+" and y"), ""},
		"a sibling's changeset":       {node("1.0.0"), node("1.0.0", set, "---\n'@a/s-cli': major\n---"), ""},
		"a minor changeset":           {node("1.0.0"), node("1.0.0", set, minor), ""},
		"a minor changeset below 1.0": {node("0.1.0"), node("0.1.0", set, minor), "the changeset"},
	} {
		trees := Trees{Base: t.TempDir(), Head: t.TempDir()}
		side := func(dir string, contents tree) *audit.Snapshot {
			files := fstest.MapFS{}
			for file, content := range contents {
				if file != "" {
					files[file], trees.Changes = &fstest.MapFile{Data: []byte(content)}, append(trees.Changes, checkout.Change{Path: file})
				}
			}
			if err := os.CopyFS(dir, files); err != nil {
				t.Fatal(err)
			}
			return &audit.Snapshot{Catalog: (&audit.Catalog{ServerInfo: json.RawMessage(`{"version":"` + contents[""] + `"}`)}).Mask()}
		}
		server := recipe.Server{Recipe: audit.Recipe{Path: "s"}}
		p := pair{found: server, foundAtBase: &server, Base: side(trees.Base, test.base), Head: side(trees.Head, test.head)}
		inherited := trees
		inherited.baseIsTip, inherited.Changes = true, nil
		if got := inherited.declaration(p); strings.Contains(got, "changeset") {
			t.Errorf("%s declares, though the change only inherits it", got)
		}
		if got := trees.declaration(p); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
