package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// listing is a snapshot of tools, each given as "name:a,b". A parameter in upper case has a description, and one that lacks it has a finding.
func listing(t *testing.T, tools string) *Snapshot {
	t.Helper()
	var listed []string
	var findings []Finding
	for tool := range strings.FieldsSeq(tools) {
		name, parameters, _ := strings.Cut(tool, ":")
		var properties, required []string
		for p := range strings.FieldsFuncSeq(parameters, func(r rune) bool { return r == ',' }) {
			key, description := strings.ToLower(p), ""
			if key != p {
				description = fmt.Sprintf(`,"description":"The %s of %s."`, key, name)
			} else {
				findings = append(findings, Finding{Rule: "tools/undescribed", Category: CategoryDocs, Severity: Warning, Target: TargetMissingText,
					Kind: KindTool, Name: name, Pointer: jsontree.Pointer("inputSchema", "properties", key), Fix: &Fix{}})
			}
			properties, required = append(properties, fmt.Sprintf(`%q:{"type":"string"%s}`, key, description)), append(required, `"`+key+`"`)
		}
		listed = append(listed, fmt.Sprintf(`{"name":%q,"description":%[1]q,"inputSchema":{"type":"object","properties":{%s},"required":[%s]}}`,
			name, strings.Join(properties, ","), strings.Join(required, ",")))
	}
	return withTools(t, strings.Join(listed, ","), findings...)
}

func withTools(t *testing.T, tools string, findings ...Finding) *Snapshot {
	t.Helper()
	catalog, err := ParseCatalog([]byte(`{"tools":[` + tools + `]}`))
	if err != nil {
		t.Fatal(err)
	}
	return &Snapshot{Name: "notes", Catalog: catalog.Mask(), Findings: findings}
}

// withSources gives every gap of both sides the same presence.
func withSources(head, base *Snapshot, presence Presence) {
	inHead, inBase := Gaps(head, base)
	for side, gaps := range map[*Snapshot][]Gap{head: inHead, base: inBase} {
		for _, gap := range gaps {
			if side.Evidence.Traces == nil {
				side.Evidence.Traces = map[Gap]Trace{}
			}
			side.Evidence.Traces[gap] = Trace{Presence: presence}
		}
	}
}

// outcomeOf gives the findings, then the counts of breaking and of other changes.
func outcomeOf(server Server) string {
	var out strings.Builder
	for _, f := range server.Findings {
		_, rule, _ := strings.Cut(f.Rule, "/")
		fmt.Fprintf(&out, "%s %s %s, ", f.Status, f.Severity, rule)
	}
	breaking := 0
	for _, c := range server.Changes {
		if c.Breaking {
			breaking++
		}
	}
	return fmt.Sprintf("%s%d+%d", out.String(), breaking, len(server.Changes)-breaking)
}

func TestAccidentsAreToldFromWhatIsMeant(t *testing.T) {
	const undescribed = "new warning undescribed, "
	for name, test := range map[string]struct {
		base, head string
		source     Presence
		want       string
	}{
		"descriptions vanish":            {"a:X,Y b:X", "a:x,y b:x", "", "new error descriptions-lost, 0+0"},
		"and the source has them":        {"a:X,Y b:X", "a:x,y b:x", Likely, "new error descriptions-unlisted, 0+0"},
		"or they were trimmed":           {"a:X,Y b:X", "a:x,y b:x", Absent, strings.Repeat(undescribed, 3) + "0+3"},
		"two of a small server":          {"a:X b:X", "a:x b:x", "", strings.Repeat(undescribed, 2) + "0+2"},
		"one that the source has":        {"a:X,Y b:X", "a:X,y b:X", Declared, "new error descriptions-unlisted, 0+0"},
		"one whose words are elsewhere":  {"a:X,Y b:X", "a:X,y b:X", Likely, undescribed + "0+1"},
		"one on a new tool":              {"a:X", "a:X b:x", Declared, "new warning descriptions-unlisted, 0+1"},
		"one lost, and a new tool":       {"a:X", "a:x b:x", Declared, "new error descriptions-unlisted, 0+1"},
		"a new tool after the accident":  {"a:x", "a:x b:x", Declared, "new warning descriptions-unlisted, existing warning descriptions-unlisted, 0+1"},
		"the descriptions come back":     {"a:x", "a:X", Declared, "fixed warning undescribed, 0+1"},
		"parameters vanish":              {"a:X b:y", "a b", "", "new error parameters-lost, 0+0"},
		"those of the only tool":         {"a:X,Y", "a", Declared, "new error parameters-lost, 0+0"},
		"or they were deleted":           {"a:X b:Y", "a b", Absent, "2+0"},
		"two of one tool":                {"a:X,Y b:Z", "a b:Z", "", "2+0"},
		"one that all tools had":         {"a:K b:K c:K", "a b c", "", "3+0"},
		"all are renamed":                {"a:W,X b:Y,Z", "a:W2,X2 b:Y2,Z2", "", "8+0"},
		"tools go, with their findings":  {"a:x,y b:x c:X", "c:X", "", "2+0"},
		"a parameter goes, with its own": {"a:X,y", "a:X", "", "1+0"},
		"the parameters come back":       {"a b", "a:X b:Y", Declared, "0+2"},
		"or are new in the source":       {"a b", "a:X b:Y", Absent, "2+0"},
		"all tools need a new one":       {"a b", "a:K b:K", "", "2+0"},
	} {
		head, base := listing(t, test.head), listing(t, test.base)
		withSources(head, base, test.source)
		if got := outcomeOf(Compare(head, base, Policy{})); got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}

func TestAFreeFormObjectThatIsClosedIsAnAccident(t *testing.T) {
	const closed = `{"type":"object","additionalProperties":false}`
	tool := func(schema string) *Snapshot {
		return withTools(t, `{"name":"a","inputSchema":{"type":"object","$defs":{"C":`+closed+`},"properties":{"p":`+schema+`}}}`)
	}
	for _, test := range []struct{ base, head, want string }{
		{`{"type":"object"}`, closed, "new error objects-closed, 0+0"},
		{`{"type":"object"}`, `{"$ref":"#/$defs/C"}`, "new error objects-closed, 0+0"},
		{`{}`, closed, "new error objects-closed, 0+0"},
		{`{"type":"array","items":{"type":"object"}}`, `{"type":"array","items":` + closed + `}`, "new error objects-closed, 0+0"},
		{`{"anyOf":[{"type":"object"},{"type":"null"}]}`, `{"anyOf":[` + closed + `,{"type":"null"}]}`, "new error objects-closed, 0+0"},
		{closed, `{"type":"object"}`, "0+1"},
	} {
		if got := outcomeOf(Compare(tool(test.head), tool(test.base), Policy{})); got != test.want {
			t.Errorf("%s to %s: %s, want %s", test.base, test.head, got, test.want)
		}
	}
	given := tool(`{"type":"object","properties":{"q":{}},"additionalProperties":false}`)
	if server := Compare(given, tool(`{"type":"object"}`), Policy{}); len(server.Findings) > 0 {
		t.Errorf("an object that is given its fields: %s", outcomeOf(server))
	}
}

func TestOnlyThePolicyWaivesAnAccidentAndThenItsBreaksCount(t *testing.T) {
	head, base := listing(t, "a b"), listing(t, "a:X b:Y")
	server := Compare(head, base, Policy{})
	if verdict := NewReport([]Server{server}).Declare("a label").Verdict; verdict != VerdictFail || server.Score.Value >= 90 {
		t.Errorf("declared, it is a %s with a score of %v", verdict, server.Score.Value)
	}
	var got []string
	for _, policy := range []Policy{
		{Ignore: []Ignore{{Rule: "accident/*"}}},
		{Ignore: []Ignore{{Rule: "accident/*", Name: "a"}}},
		{Severities: map[string]Severity{RuleParametersLost: Warning}},
	} {
		got = append(got, outcomeOf(Compare(head, base, policy)))
	}
	if diff := cmp.Diff([]string{"2+0", "new error parameters-lost, 1+0", "new warning parameters-lost, 2+0"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAMergedAccidentCostsLaterChangesNothing(t *testing.T) {
	head, base := listing(t, "a:x,y b:x"), listing(t, "a:x,y b:x")
	withSources(head, base, Declared)
	if server := Compare(head, base, Policy{Gate: Gate{MaxDrop: new(0.0), FailOn: Info}}); *server.Score.Delta != 0 || server.Blockers != nil {
		t.Errorf("delta %v, blockers %q", *server.Score.Delta, server.Blockers)
	}
}

func TestWithNoNewDependencyTheAdviceIsAboutTheDeclaration(t *testing.T) {
	head, base := listing(t, "a:x"), listing(t, "a:X")
	withSources(head, base, Declared)
	if got := Compare(head, base, Policy{}).Findings[0].Message; !strings.HasSuffix(got, "no wrapper or schema library drops them.") {
		t.Error(got)
	}
}

func TestOldUnlistedDescriptionsExcuseNoNewOne(t *testing.T) {
	head, base := listing(t, "a:x b:x"), listing(t, "a:x")
	withSources(head, base, Declared)
	server := Compare(head, base, Policy{Gate: Gate{FailOn: Warning}})
	if f := server.Findings; server.Blocker(CauseFindings) == "" || !strings.Contains(f[0].Message, "of tool `b`. The base has 1 like that") ||
		f[0].Fingerprint("") == f[1].Fingerprint("") {
		t.Errorf("%+v", server)
	}
}
