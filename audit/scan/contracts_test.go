package scan

import (
	"encoding/json"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

func catalogOfTools(tools ...string) *audit.Catalog {
	catalog := &audit.Catalog{}
	for _, tool := range tools {
		catalog.Tools = append(catalog.Tools, json.RawMessage(tool))
	}
	return catalog
}

func TestATrialIsHeldToTheContracts(t *testing.T) {
	const open, closed = `{"name":"pay","inputSchema":{}}`, `{"name":"pay","inputSchema":{"additionalProperties":false}}`
	scanner := Scanner{Policy: audit.Policy{Contracts: []audit.Contract{{Tools: "pay", ClosedSchema: true}}}}
	result, err := scanner.Catalog(t.Context(), catalogOfTools(open), nil)
	if err != nil {
		t.Fatal(err)
	}
	for tool, stays := range map[string]bool{open: true, closed: false} {
		if trial := result.enforceOn(0, scanner.lint("server", catalogOfTools(tool).Mask(), nil)); trial.Findings[0].IsBreach() != stays {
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
			return &audit.Snapshot{Name: name, Catalog: catalogOfTools(`{"name":"pay"}`).Mask()}
		}
		policy := audit.Policy{Contracts: []audit.Contract{{Server: "desk*", Tools: "pay", Inherited: test.inherited}}}
		found := enforce(policy, []pair{{Head: snapshot(test.renamed), Base: snapshot("desk")}})[0].Head.Findings
		if (len(found) > 0) != test.breach {
			t.Errorf("%+v: %+v", test, found)
		}
	}
}
