package deprecation

import (
	"fmt"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

func TestWhatSaysOfItselfThatItIsDeprecated(t *testing.T) {
	for description, want := range map[string]bool{
		"Deprecated": true, "[DEPRECATED] Reads a file.": true, "⚠️ **Deprecated**: use read.": true, "Reads a file. DEPRECATED: Use read instead.": true,
		"Reads a file (deprecated, use read).": true, "Reads.\n\nNote: this tool is deprecated.": true, "`cat` is deprecated.": true,
		"Reads.\n\n.. deprecated:: 2.0": true, "Deprecated in favor of read.": true, "@deprecated Use read.": true, "Reads a file - deprecated": true,
		"Old reader, deprecated since 2.0.": true, "Goes in v3; deprecated.": true, "Deprecated, use read or open.": true,

		"Lists deprecated packages.": false, "Deprecated packages are left out.": false, "Replaces the deprecated `type` tool.": false,
		"Use this, since `concat` is deprecated.": false, "This tool is not deprecated.": false, "Formats: json, xml (deprecated).": false,
		"Reads.\n\nArgs:\n  path: The file. Deprecated, use uri.": false, "Takes `path`. This parameter is deprecated.": false,
		"Tells whether a package is deprecated.": false, "Reads.\n- old (deprecated)": false,
		"Replaces type (deprecated).": false, "Lists old (deprecated) packages.": false, "Checks one. Deprecated, yanked and stale ones fail.": false,
	} {
		if got := OfItem(jsontree.Lenient(fmt.Appendf(nil, `{"description":%s}`, jsontree.String(description))), "cat"); got != want {
			t.Errorf("%q: got %t", description, got)
		}
	}
	if OfField(jsontree.Lenient([]byte(`{"title":"Deprecated","deprecated":false}`)), "deprecated") {
		t.Error("a filter by deprecation is taken to be deprecated")
	}
}
