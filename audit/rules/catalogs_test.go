package rules

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

func TestRealCatalogsHaveNoSecurityFindingAndTheirFixesHold(t *testing.T) {
	data := os.Getenv("REFEREE_TEST_DATA")
	if data == "" {
		sandboxtest.Skip(t, "REFEREE_TEST_DATA does not name the folder with the real catalogs")
	}
	paths, _ := filepath.Glob(filepath.Join(data, "catalogs", "*.json"))
	applied := 0
	for _, path := range paths {
		file, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		catalog := parse(t, string(file))
		findings := Lint(catalog)
		for _, finding := range findings {
			if finding.Category == audit.CategorySecurity {
				t.Errorf("%s: %s", filepath.Base(path), finding.Message)
			}
		}
		for _, tool := range catalog.Tools {
			name := jsontree.Lenient(tool).Get("name").Text()
			own := slices.DeleteFunc(slices.Clone(findings), func(f audit.Finding) bool { return f.Kind != audit.KindTool || f.Name != name })
			applied += checkFixes(t, json.RawMessage(jsontree.Lenient(tool).Canonical()), own)
		}
	}
	if applied == 0 {
		t.Errorf("no fix was tried in %d catalogs", len(paths))
	}
	t.Logf("%d catalogs, %d fixes", len(paths), applied)
}
