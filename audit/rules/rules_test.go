package rules

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

func parse(t *testing.T, file string) *audit.Catalog {
	t.Helper()
	catalog, err := audit.ParseCatalog([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

func findingsOf(t *testing.T, rule, file string) []audit.Finding {
	t.Helper()
	return slices.DeleteFunc(Lint(parse(t, file).Mask(), audit.AllClients()), func(f audit.Finding) bool { return f.Rule != rule })
}

func TestEachRuleFiresOnItsExampleAndNotOnTheCure(t *testing.T) {
	classic := 0
	for _, rule := range lintRules() {
		if rule.classic != "" {
			classic++
		}
		if rule.Summary == "" || rule.Reason == "" || len(rule.Reason) > 1024 {
			t.Errorf("%s lacks a summary or a reason that code scanning takes", rule.ID)
		}
		if rule.Source == "" && slices.ContainsFunc(catalogFamily, func(r Rule) bool { return r.ID == rule.ID }) {
			t.Errorf("%s has no source", rule.ID)
		}
		if found := findingsOf(t, rule.ID, rule.Before); len(found) != 1 {
			t.Errorf("%s: %d findings before, want 1", rule.ID, len(found))
		}
		if found := findingsOf(t, rule.ID, rule.After); len(found) != 0 {
			t.Errorf("%s: after the cure: %s", rule.ID, found[0].Message)
		}
	}
	if classic != 34 {
		t.Errorf("%d classic rules, want 34", classic)
	}
}

func withProperties(properties string) string {
	return `{"tools":[{"name":"t","inputSchema":{"type":"object","$defs":{"D":{"description":"d"},"Loop":{"$ref":"#/$defs/Loop"}},"properties":` + properties +
		`}}]}`
}

func TestEdgesOfRules(t *testing.T) {
	const undescribed, fragile = "tools/parameter-description-missing", "tools/schema-fragile-keywords"
	described := func(text string) string { return `[{"name":"t","description":"` + text + `"}]` }
	template := func(uri string) string { return `{"resourceTemplates":[{"uriTemplate":"` + uri + `"}]}` }
	for _, test := range []struct {
		rule, file string
		want       []string
	}{
		{undescribed, withProperties(`{"a/b":{},"blank":{"description":" "},"any":true,"n":{"description":3}}`),
			[]string{"/inputSchema/properties/a~1b", "/inputSchema/properties/blank", "/inputSchema/properties/any", "/inputSchema/properties/n"}},
		{undescribed, withProperties(`{"a":{"anyOf":[{"description":"d"},{"type":"null"}]},"b":{"$ref":"#/$defs/D"},"c":{"description":"d",` +
			`"properties":{"nested":{}}}}`), nil},
		{undescribed, withProperties(`{"a":{"$ref":"#/$defs/Loop"},"b":{"items":{"description":"d"}}}`),
			[]string{"/inputSchema/properties/a", "/inputSchema/properties/b"}},
		{undescribed, withProperties(`{"a":{"$ref":"#id"},"b":{"$anchor":"id","description":"d"},"c":{"anyOf":[{"$ref":"#id"}]}}`), nil},
		{undescribed, withProperties(`{"a":{"$ref":"#/properties/Page%3CNote%3E"},"Page<Note>":{"description":"d"}}`), nil},
		{undescribed, withProperties(`{"a":{"$ref":"b.json"},"b":{"$id":"b.json","$ref":"#/$defs/E","$defs":{"E":{"description":"d"}}}}`), nil},
		{"schema/nested-description-missing", withProperties(`{"a":{"$anchor":"id","description":"d","properties":{"b":{"anyOf":[{"$ref":"#id"}]}}}}`), nil},
		{undescribed, withProperties(`{"a":{"description":"d"},"a":{}}`), []string{"/inputSchema/properties/a"}},
		{fragile, `[{"name":"t","inputSchema":{"properties":{"if":{},"not":{"default":{"anyOf":1}}}}}]`, nil},
		{fragile, `[{"name":"t","inputSchema":{"properties":{"a":{"items":{"not":{}}},"b":{"anyOf":[]}}}}]`, []string{"/inputSchema"}},
		{"tools/description-too-short", described(" " + strings.Repeat("é", 19) + " "), []string{"/description"}},
		{"tools/description-too-short", described(strings.Repeat("a", 20)), nil},
		{"tools/description-too-short", described(""), nil},
		{"tools/description-too-long", described(strings.Repeat("é", 1024)), nil},
		{"tools/description-missing", `[{"name":"t","Description":"Keys have case."}]`, []string{"/description"}},
		{"tools/name-format", `[{"name":"` + strings.Repeat("a", 65) + `"},{"name":"` + strings.Repeat("a", 64) + `"},{"name":"a\n"}]`,
			[]string{"/name", "/name"}},
		{"tools/name-missing", `[null,{"name":7},{"name":"ok"}]`, []string{"/name", "/name"}},
		{"tools/duplicate-name", `[{"name":"a"},{"name":"a"},{"name":"a"},{"name":"A"},{},{}]`, []string{"/name"}},
		{"tools/input-schema-not-object", `[{"name":"a","inputSchema":{}},{"name":"b","inputSchema":"x"},{"name":"c"}]`,
			[]string{"/inputSchema/type", "/inputSchema/type"}},
		{"tools/annotation-conflict", `{"protocolVersion":"2024-11-05","tools":[{"name":"a","annotations":{"readOnlyHint":true,"destructiveHint":true}}]}`,
			[]string{"/annotations"}},
		{"tools/title-missing", `[{"name":"a","annotations":{"title":"A"}}]`, nil},
		{"resources/template-uri-invalid", template("file:///{+path}{?q,r}"), nil},
		{"resources/template-uri-invalid", template("notes/{id}"), []string{"/uriTemplate"}},
		{"resources/template-uri-invalid", template("n://{{id}}"), []string{"/uriTemplate"}},
		{"resources/template-uri-invalid", template("n://{}"), []string{"/uriTemplate"}},
		{"resources/template-uri-invalid", template(""), []string{"/uriTemplate"}},
		{"protocol/server-info-incomplete", `{"capabilities":{}}`, []string{"/serverInfo/name", "/serverInfo/version"}},
		{"protocol/stdout-pollution", `{"observations":{"stdoutNoise":["up at 10:01:02 pid 7","up at 23:59:00 pid 4411","other"]}}`, []string{"", ""}},
		{"prompts/argument-description-missing", `{"prompts":[{"name":"p","arguments":[{"name":"a","description":"d"},{"name":"b"}]}]}`,
			[]string{"/arguments/1"}},
		{"tools/description-missing", `{"tools":[{"name":"a","description":"d"}],"observations":{"otherEra":{"tools":[{"name":"a"}]}}}`,
			[]string{"/description"}},
		{"tools/description-missing", `{"tools":[{"name":"a"}],"observations":{"otherEra":{"tools":[{"name":"a"}]}}}`, []string{"/description"}},
	} {
		var got []string
		for _, finding := range findingsOf(t, test.rule, test.file) {
			got = append(got, finding.Pointer)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s on %.120s: %s", test.rule, test.file, diff)
		}
	}
}

func TestWhatACatalogLeavesUnknownIsNoFinding(t *testing.T) {
	for _, finding := range Lint(parse(t, `{"serverInfo":{"name":"n"},"tools":[]}`).Mask(), nil) {
		t.Error(finding.Message)
	}
}

func TestARevisionWithoutAnnotationsIsNotAskedForThem(t *testing.T) {
	for _, finding := range Lint(parse(t, `{"protocolVersion":"2024-11-05","tools":[{"name":"delete_it"},{"name":"get_it"}]}`).Mask(), nil) {
		if finding.Category == audit.CategorySafety || finding.Rule == "tools/title-missing" {
			t.Error(finding.Message)
		}
	}
}

func TestAPromptArgumentKeepsItsIdentityWhenItMoves(t *testing.T) {
	const rule = "prompts/argument-description-missing"
	before := findingsOf(t, rule, `{"prompts":[{"name":"p","arguments":[{"name":"a"}]}]}`)
	after := findingsOf(t, rule, `{"prompts":[{"name":"p","arguments":[{"name":"new"},{"name":"a"}]}]}`)
	if old := before[0].Fingerprint(""); after[0].Fingerprint("") == old || after[1].Fingerprint("") != old {
		t.Errorf("before %+v, after %+v", before, after)
	}
}

func TestAFalseClaimOfSafetyIsNotTheMissingHint(t *testing.T) {
	identities := map[string]bool{}
	for _, hints := range []string{``, `"readOnlyHint":true`, `"destructiveHint":false`} {
		identities[findingsOf(t, "tools/destructive-without-hint", `[{"name":"delete_it","annotations":{`+hints+`}}]`)[0].Fingerprint("")] = true
	}
	if len(identities) != 3 {
		t.Errorf("%d identities", len(identities))
	}
}

func TestALongNameIsNotRepeatedInEveryFinding(t *testing.T) {
	long := strings.Repeat("a", 100_000)
	found := findingsOf(t, "tools/title-missing", `[{"name":"`+long+`1"},{"name":"`+long+`2"}]`)
	if len(found) != 2 || len(found[0].Name) > 1024 {
		t.Errorf("%d findings, with a name of %d bytes", len(found), len(found[0].Name))
	}
}

func TestClassicScore(t *testing.T) {
	for _, test := range []struct{ errors, warnings, infos, want int }{
		{0, 0, 0, 100}, {0, 18, 1, 38}, {0, 4, 1, 66}, {0, 2, 0, 80}, {0, 3, 9, 60}, {0, 99, 0, 40}, {1, 0, 0, 75}, {5, 0, 0, 0},
	} {
		// The findings' own severities, which a policy may have changed, do not count.
		findings := slices.Concat(
			slices.Repeat([]audit.Finding{{Rule: "tools/name-missing"}}, test.errors),
			slices.Repeat([]audit.Finding{{Rule: "tools/name-format"}}, test.warnings),
			slices.Repeat([]audit.Finding{{Rule: "tools/title-missing"}}, test.infos),
			[]audit.Finding{{Rule: "security/injection", Severity: audit.Error}})
		if got := ClassicScore(findings); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

// checkFixes applies each fix with an RFC 6902 library: its finding must go, and none may come.
func checkFixes(t *testing.T, tool json.RawMessage, findings []audit.Finding) (applied int) {
	t.Helper()
	before := map[string]bool{}
	// Alone, the tool also has the findings that a catalog gives once for all its tools.
	for _, finding := range slices.Concat(findings, Lint((&audit.Catalog{Tools: []json.RawMessage{tool}}).Mask(), nil)) {
		before[finding.Fingerprint("")] = true
	}
	for _, finding := range findings {
		if finding.Fix == nil {
			continue
		}
		encoded, _ := json.Marshal(finding.Fix.Patch)
		patch, err := jsonpatch.DecodePatch(encoded)
		var patched []byte
		if err == nil {
			patched, err = patch.Apply(tool)
		}
		if err != nil {
			t.Fatalf("%s on %s: %v", encoded, tool, err)
		}
		applied++
		for _, left := range Lint((&audit.Catalog{Tools: []json.RawMessage{patched}}).Mask(), nil) {
			if identity := left.Fingerprint(""); identity == finding.Fingerprint("") || !before[identity] {
				t.Errorf("after %s on %.200s: %s", encoded, tool, left.Message)
			}
		}
		claimsSafety := strings.Contains(string(patched), `"readOnlyHint":true`) && !strings.Contains(string(tool), `"readOnlyHint":true`) ||
			strings.Contains(string(encoded), `destructiveHint","value":false`)
		if strings.Contains(string(encoded), "/annotations") && claimsSafety && finding.Fix.Question == "" {
			t.Errorf("%s claims safety as a fact", encoded)
		}
	}
	return applied
}

func TestFixesOfEveryCombinationOfHints(t *testing.T) {
	annotations := []string{``, `,"annotations":null`, `,"annotations":"x"`}
	for _, readOnly := range []string{`"readOnlyHint":true,`, `"readOnlyHint":false,`, `"readOnlyHint":"yes",`, ``} {
		for _, destructive := range []string{`"destructiveHint":true,`, `"destructiveHint":false,`, ``} {
			annotations = append(annotations, `,"annotations":{`+readOnly+destructive+`"title":"T"}`)
		}
	}
	applied := 0
	for _, stray := range []string{`"readOnlyHint":true`, `"hints":{"destructiveHint":false}`, `"annotations":{"open_world":"no","destructive":true}`} {
		annotations = append(annotations, ","+stray)
	}
	for _, name := range []string{"write_file", "delete_file", "read_file", "create_file", "frobnicate"} {
		for _, hints := range annotations {
			tool := json.RawMessage(`{"name":"` + name + `","inputSchema":{"properties":{"path":{}}}` + hints + `}`)
			applied += checkFixes(t, tool, Lint((&audit.Catalog{Tools: []json.RawMessage{tool}}).Mask(), nil))
		}
	}
	if applied < 70 {
		t.Errorf("only %d fixes were offered", applied)
	}
}

func randomJSON(random *rand.Rand, depth int) string {
	keys := []string{"name", "description", "inputSchema", "properties", "annotations", "readOnlyHint", "arguments", "uri", "uriTemplate", "anyOf", "$ref",
		"type", "",
		"outputSchema", "items", "required", "default", "enum", "$defs", "$id", "$schema", "pattern", "allOf", "_meta", "icons", "src", "x-mcp-header",
		"read_only", "`\n"}
	leaves := []string{`null`, `true`, `1`, `""`, `"delete_"`, `"get_S"`, `"#/"`, `"#/properties"`, "\"`\\n\\u001b\"", `"İ"`, `"#"`, `"array"`, `"object"`,
		`false`, `"Deletes the web"`}
	if depth == 0 || random.IntN(4) == 0 {
		return leaves[random.IntN(len(leaves))]
	}
	var parts []string
	isArray := random.IntN(5) == 0
	for range random.IntN(7) {
		part := randomJSON(random, depth-1)
		if !isArray {
			part = string(jsontree.String(keys[random.IntN(len(keys))])) + ":" + part
		}
		parts = append(parts, part)
	}
	if isArray {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestAnyShapeOfItemGivesWellFormedMessages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		checkMessages(t, randomJSON(random, 4))
	}
}

func FuzzAnyItem(f *testing.F) {
	f.Add(`{"type":"object","required":["a"],"properties":{"a":{"$ref":"#/$defs/A","default":1}},"$defs":{"A":{"anyOf":[{"pattern":"[a-z]+"},{"enum":[1]}]}}}`)
	f.Add(`{"name":"get_note","description":"Gets a note and deletes it.","annotations":{"readOnlyHint":true,"open_world":"no"},"uriTemplate":"n://{id}"}`)
	f.Fuzz(func(t *testing.T, item string) {
		// The catalog wraps the item, so one at the parser's own limit would not fit.
		if jsontree.Lenient([]byte("[[[["+item+"]]]]")) != nil && jsontree.Lenient([]byte(item)) != nil {
			checkMessages(t, item)
		}
	})
}

// checkMessages puts an item in every place of a catalog.
func checkMessages(t *testing.T, item string) {
	t.Helper()
	file := fmt.Sprintf(`{"capabilities":%[1]s,"serverInfo":%[1]s,"protocolVersion":%[1]s,"tools":[%[1]s,{"name":"t","inputSchema":%[1]s,`+
		`"outputSchema":%[1]s,"annotations":%[1]s}],"prompts":[%[1]s],"resources":[%[1]s],"resourceTemplates":[%[1]s]}`, item)
	for _, finding := range Lint(parse(t, file).Mask(), audit.AllClients()) {
		if strings.Count(finding.Message, "`")%2 != 0 || strings.ContainsAny(finding.Message, "\n\x1b") {
			t.Fatalf("%q for %s", finding.Message, item)
		}
	}
}
