package report

import (
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
)

func TestAFailureWithoutANewFindingNamesItsBreakingChanges(t *testing.T) {
	server := audit.Server{
		Outcome: audit.OutcomeAudited, Score: &audit.Score{Value: 100, Grade: "A+", Base: new(100.0), Delta: new(0.0)},
		Changes: []audit.Change{{Breaking: true}, {}, {Breaking: true}},
	}
	for verdict, want := range map[audit.Verdict]string{
		audit.VerdictFail: "Failed: score 100.00 (A+), unchanged · 2 breaking changes",
		audit.VerdictPass: "Passed: score 100.00 (A+), unchanged · nothing new",
	} {
		if got := Headline(audit.Report{Verdict: verdict, Servers: []audit.Server{server}}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
