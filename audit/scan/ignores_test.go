package scan

import (
	"slices"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
)

func TestIgnoringByPointerAndEntriesThatMatchNothing(t *testing.T) {
	const rule = "tools/parameter-description-missing"
	catalog := catalogOfTools(`{"name":"find","inputSchema":{"type":"object","properties":{"q":{"type":"string"},"query":{"type":"string"}}}}`)
	for _, test := range []struct {
		entry   audit.Ignore
		several bool
		left    int
		unused  bool
	}{
		{entry: audit.Ignore{Rule: rule, Pointer: "/inputSchema/properties/q"}, left: 1},
		{entry: audit.Ignore{Rule: rule, Pointer: "/inputSchema/properties/q*"}},
		{entry: audit.Ignore{Rule: rule, Pointer: "/inputSchema/"}},
		{entry: audit.Ignore{Rule: rule, Pointer: "/inputSchema/properties/qu"}, left: 2, unused: true},
		{entry: audit.Ignore{Rule: rule, Name: "gone"}, left: 2, unused: true},
		{entry: audit.Ignore{Rule: rule, Name: "gone"}, several: true, left: 2},
		{entry: audit.Ignore{Rule: rule, Server: "other"}, left: 2},
		{entry: audit.Ignore{Rule: "protocol/stdout-*"}, left: 2},
	} {
		result, err := Scanner{Policy: audit.Policy{Ignore: []audit.Ignore{test.entry}}}.Catalog(t.Context(), catalog, nil)
		if err != nil {
			t.Fatal(err)
		}
		report := result.NoteIgnoresOfOne(test.several).Report
		left := lists.Filter(report.Servers[0].Findings, func(f audit.Finding) bool { return f.Rule == rule })
		if len(left) != test.left || (len(report.Notices) == 1) != test.unused {
			t.Errorf("%s: %d findings are left, with the notices %q", test.entry, len(left), report.Notices)
		}
	}
}

func TestAnEntryForAServerThatFailedIsNotCalledUnused(t *testing.T) {
	result := Scanner{}.newResult([]pair{
		{Head: &audit.Snapshot{Name: "a", Failure: &audit.Failure{}}}, {Head: &audit.Snapshot{Name: "b", Catalog: catalogOfTools().Mask()}},
	}, "").noteUnusedIgnores([]audit.Ignore{{Rule: "*"}, {Rule: "*", Server: "a"}, {Rule: "*", Server: "b"}})
	if got := result.Report.UnusedIgnores; !slices.Equal(got, []string{"{rule: *, server: b}"}) {
		t.Error(got)
	}
}

func TestAnEntryForAPlaceOfAnAccidentIsUsed(t *testing.T) {
	catalog := func(closed string) *audit.Catalog {
		return catalogOfTools(`{"name":"find","inputSchema":{"type":"object","properties":{"q":{"type":"object"` + closed + `}}}}`)
	}
	entries := []audit.Ignore{{Rule: audit.RuleObjectsClosed, Name: "find", Pointer: "/inputSchema/properties/q"}, {Rule: audit.RuleObjectsClosed, Name: "gone"}}
	result, err := Scanner{Policy: audit.Policy{Ignore: entries}}.Catalog(t.Context(), catalog(`,"additionalProperties":false`), catalog(""))
	if err != nil {
		t.Fatal(err)
	}
	if got := result.NoteIgnoresOfOne(false).Report.UnusedIgnores; !slices.Equal(got, []string{entries[1].String()}) {
		t.Error(got)
	}
}
