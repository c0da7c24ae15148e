package scan

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
)

func catalogOfTools(tools ...string) *audit.Catalog {
	catalog := &audit.Catalog{}
	for _, tool := range tools {
		catalog.Tools = append(catalog.Tools, json.RawMessage(tool))
	}
	return catalog
}

func TestProposedContractsReadBackAndHold(t *testing.T) {
	catalog := catalogOfTools(
		`{"name":"delete_note","inputSchema":{"required":["id","a, b: [c]","a\nb",7]}}`,
		`{"name":"pay\ncalls: []","annotations":{"readOnlyHint":false,"destructiveHint":true}}`,
		`{"name":"wipe_*","annotations":{"destructiveHint":true}}`,
		`{"name":"get_note"}`,
	)
	result, err := Scanner{}.Catalog(t.Context(), catalog, nil)
	if err != nil {
		t.Fatal(err)
	}
	proposed, err := config.Parse([]byte(result.ProposedContracts()))
	want := audit.Policy{Contracts: []audit.Contract{
		{Tools: "delete_note", Requires: []string{"id", "a, b: [c]", "a\nb"}},
		{Tools: "pay\ncalls: []", Annotations: map[string]bool{"readOnlyHint": false, "destructiveHint": true}},
	}}
	if diff := cmp.Diff(want, proposed.Policy); err != nil || diff != "" {
		t.Fatalf("%v %s in\n%s", err, diff, result.ProposedContracts())
	}
	if result, err = (Scanner{Policy: proposed.Policy}).Catalog(t.Context(), catalog, nil); err != nil {
		t.Fatal(err)
	}
	for _, guarantee := range result.Report.Servers[0].Contracts {
		if guarantee.State != audit.GuaranteeHeld {
			t.Errorf("%+v", guarantee)
		}
	}
}

func TestATrialIsHeldToTheContracts(t *testing.T) {
	const open, closed = `{"name":"pay","inputSchema":{}}`, `{"name":"pay","inputSchema":{"additionalProperties":false}}`
	scanner := Scanner{Policy: audit.Policy{Contracts: []audit.Contract{{Tools: "pay", ClosedSchema: true}}}}
	result, err := scanner.Catalog(t.Context(), catalogOfTools(open), nil)
	if err != nil {
		t.Fatal(err)
	}
	for tool, stays := range map[string]bool{open: true, closed: false} {
		if trial := result.enforceOnTrial(0, scanner.lint("server", catalogOfTools(tool), nil)); trial.Findings[0].IsBreach() != stays {
			t.Errorf("%s: %+v", tool, trial.Findings)
		}
	}
}

func TestRenamingAServerDoesNotFreeItFromAnOrganisationsContract(t *testing.T) {
	for _, test := range []struct {
		renamed           string
		inherited, breach bool
	}{
		{"other", true, true},
		{"desk-2", true, false},
		{"other", false, false}, // The same change can edit the repository's own contract.
	} {
		snapshot := func(name string) *audit.Snapshot {
			return &audit.Snapshot{Name: name, Catalog: catalogOfTools(`{"name":"pay"}`)}
		}
		policy := audit.Policy{Contracts: []audit.Contract{{Server: "desk*", Tools: "pay", Inherited: test.inherited}}}
		found := enforce(policy, []pair{{head: snapshot(test.renamed), base: snapshot("desk")}})[0].head.Findings
		if (len(found) > 0) != test.breach {
			t.Errorf("%+v: %+v", test, found)
		}
	}
}
