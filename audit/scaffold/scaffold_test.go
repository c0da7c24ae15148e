package scaffold_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/audit/scaffold"
	"github.com/mcp-referee/mcp-referee/audit/scan"
)

func TestAnyCommandSurvivesTheProposedConfig(t *testing.T) {
	commands := rapid.StringOfN(rapid.RuneFrom([]rune(`an:/ #"'\&|*-{}[],=$é`+"\n\t")), 0, 12, -1)
	for seed := range 2000 {
		command := strings.TrimSpace(commands.Example(seed))
		file := scaffold.Servers([]audit.Server{{Name: "s", Recipe: &audit.Recipe{Path: ".", Build: command, Env: []string{"null=" + command}}}})
		read, err := config.Parse([]byte(file))
		if err != nil || *read.Servers[0].Build != command || !cmp.Equal(read.Servers[0].Env, []string{"null=" + command}) {
			t.Fatalf("%q came back as %+v, %v from:\n%s", command, read.Servers, err, file)
		}
	}
}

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
	result, err := scan.Scanner{}.Catalog(t.Context(), catalog, nil)
	if err != nil {
		t.Fatal(err)
	}
	file := scaffold.Contracts([]*audit.Snapshot{result.Servers[0].Head})
	proposed, err := config.Parse([]byte(file))
	want := audit.Policy{Contracts: []audit.Contract{
		{Tools: "delete_note", Requires: []string{"id", "a, b: [c]", "a\nb"}},
		{Tools: "pay\ncalls: []", Annotations: map[string]bool{"readOnlyHint": false, "destructiveHint": true}},
	}}
	if diff := cmp.Diff(want, proposed.Policy); err != nil || diff != "" {
		t.Fatalf("%v %s in\n%s", err, diff, file)
	}
	if result, err = (scan.Scanner{Policy: proposed.Policy}).Catalog(t.Context(), catalog, nil); err != nil {
		t.Fatal(err)
	}
	for _, guarantee := range result.Report.Servers[0].Contracts {
		if guarantee.State != audit.GuaranteeHeld {
			t.Errorf("%+v", guarantee)
		}
	}
}
