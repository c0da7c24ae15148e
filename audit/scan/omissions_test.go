package scan

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
)

func TestACopyOfAServerIsNamedByItsOwnFolder(t *testing.T) {
	tree := func(folders ...string) string {
		dir, files := t.TempDir(), fstest.MapFS{}
		for _, folder := range folders {
			files[folder+"/package.json"] = &fstest.MapFile{Data: []byte(`{"name":"notes","bin":"index.js","dependencies":{"@modelcontextprotocol/sdk":"1"}}`)}
			files[folder+"/index.js"] = &fstest.MapFile{Data: []byte("new StdioServerTransport()")}
		}
		if err := os.CopyFS(dir, files); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	for _, folder := range []string{"archive", "search"} {
		trees := Trees{Base: tree("old"), Head: tree("old", folder)}
		audited, err := recipe.Find(trees.Head, []config.Server{{Name: "notes", Path: "old"}})
		if err != nil {
			t.Fatal(err)
		}
		if notices, err := trees.omissions(audited); err != nil || len(notices) != 1 || !strings.Contains(notices[0], " in `"+folder+"`") {
			t.Errorf("for a copy in %s: %q, %v", folder, notices, err)
		}
	}
}
