package rules

import (
	"slices"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

func TestEachAccidentFiresOnItsExampleAndItsMendPasses(t *testing.T) {
	for _, rule := range accidentRules {
		snapshot := func(file string) *audit.Snapshot {
			catalog := parse(t, file).Mask()
			return &audit.Snapshot{Catalog: catalog, Findings: Lint(catalog, nil)}
		}
		broken, sound := snapshot(rule.Before), snapshot(rule.After)
		if gaps, _ := audit.Gaps(broken, sound); rule.ID == audit.RuleDescriptionsUnlisted {
			broken.Evidence.Traces = map[audit.Gap]audit.Trace{}
			for _, gap := range gaps {
				broken.Evidence.Traces[gap] = audit.Trace{Presence: audit.Declared}
			}
		}
		raised := audit.Compare(broken, sound, audit.Policy{}).With(audit.StatusNew)
		if len(raised) != 1 || raised[0].Rule != rule.ID || raised[0].Category != rule.Category || raised[0].Severity != rule.Severity {
			t.Errorf("%s: %+v", rule.ID, raised)
		}
		if mend := audit.Compare(sound, broken, audit.Policy{}); mend.Blockers != nil {
			t.Errorf("%s: the mend is blocked: %q", rule.ID, mend.Blockers)
		}
	}
}

func TestWhatAnSDKWritesByDefaultCountsOnlyInTheClassicScore(t *testing.T) {
	for properties, want := range map[string]audit.Severity{
		`{"a":{"anyOf":[{"$ref":"#/$defs/D"},{"type":"null"}]},"b":{"allOf":[{"$ref":"#/$defs/D"}]}}`: audit.Off,
		`{"a":{"anyOf":[{"not":{}},{"type":"string"}]}}`:                                              audit.Off,
		`{"a":{"anyOf":[{"type":"string"},{"type":"integer"},{"type":"null"}]}}`:                      audit.Info,
		`{"a":{"$ref":"#/$defs/Nowhere"}}`:                                                            audit.Info,
	} {
		found := findingsOf(t, "tools/schema-fragile-keywords", withProperties(properties))
		if len(found) != 1 || found[0].Severity != want || ClassicScore(found) != 98 {
			t.Errorf("%s: %+v", properties, found)
		}
	}
	catalog := parse(t, `[{"name":"a","inputSchema":{"type":"object","additionalProperties":false},`+
		`"outputSchema":{"$schema":"http://json-schema.org/draft-07/schema#","type":"object"}}]`).Mask()
	count := func(clients []audit.Client) int {
		return len(slices.DeleteFunc(Lint(catalog, clients), func(f audit.Finding) bool { return f.Category != audit.CategoryClients }))
	}
	if unnamed, named := count(nil), count(audit.DefaultClients()); unnamed != 0 || named != 2 {
		t.Errorf("%d findings about clients by default, and %d where they are named", unnamed, named)
	}
}
