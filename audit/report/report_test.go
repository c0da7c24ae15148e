package report

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/rules"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

func snapshot(server string, tools ...string) *audit.Snapshot {
	catalog := &audit.Catalog{ProtocolVersion: jsontree.String(server)}
	for _, name := range tools {
		catalog.Tools = append(catalog.Tools, json.RawMessage(fmt.Sprintf(`{"name":%[1]s,"description":%[1]s,"inputSchema":{"properties":{%[1]s:{},"path":{}}}}`, jsontree.String(name))))
	}
	findings := rules.Lint(catalog.Mask(), nil)
	for i := range findings {
		findings[i].Location = &audit.Location{File: "src/" + server, Line: 3, Precision: audit.PrecisionItem}
	}
	return &audit.Snapshot{Name: server, Catalog: catalog.Mask(), Findings: findings, Recipe: &audit.Recipe{Path: server, Start: server}}
}

func compared(head, base *audit.Snapshot) audit.Report {
	return audit.NewReport([]audit.Server{audit.Compare(head, base, audit.Policy{})})
}

func TestSummaryPutsTheVerdictFirstAndFoldsOldDebt(t *testing.T) {
	got := Markdown{FileURL: "https://git.example/o/r/blob/c"}.Render(compared(snapshot("s", "old", "delete_file"), snapshot("s", "old", "gone")))
	expectInOrder(t, got, "### ❌ Failed: 2 new errors; 1 tool removed", "#### What blocks", "[`src/s:3`](https://git.example/o/r/blob/c/src/s#L3)", "`delete_file`",
		"#### Breaking changes", "`gone`", "#### Warnings", "#### Other changes", "<details>\n<summary>Already on the base", "`old`")
}

const hostile = "EVIL` @EVIL ![EVIL](http://EVIL) \n\n# EVIL </details><!-- EVIL --> ``` | \x1b[2J\u009b\u202e\U000E0041 EVIL"

func hostileReport() audit.Report {
	failed := &audit.Snapshot{Name: hostile, Failure: &audit.Failure{Stage: audit.StageStart, Log: text.Block("````\n" + hostile)}}
	report := audit.NewReport([]audit.Server{
		audit.Compare(snapshot(hostile, hostile, "delete_"+hostile), snapshot(hostile, "x"+hostile), audit.Policy{}),
		audit.Compare(failed, nil, audit.Policy{}),
	})
	report.Diff = "+```\n+" + hostile
	return report
}

// outsideCode drops fenced blocks and code spans as a Markdown renderer finds them.
func outsideCode(markdown string) string {
	var prose strings.Builder
	fence := ""
	for line := range strings.Lines(markdown) {
		trimmed := strings.TrimSpace(line)
		ticks := trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, "`"))]
		switch {
		case fence != "" && ticks == trimmed && len(ticks) >= len(fence):
			fence = ""
		case fence == "" && len(ticks) >= 3:
			fence = ticks
		case fence == "":
			prose.WriteString(regexp.MustCompile("`[^`]+`").ReplaceAllString(line, ""))
		}
	}
	return prose.String() + fence
}

func TestHostileTextStaysInCode(t *testing.T) {
	rendered := Markdown{Patches: true}.Render(hostileReport())
	if prose := outsideCode(rendered); !strings.Contains(rendered, "EVIL") || strings.Contains(prose, "EVIL") || strings.Contains(prose, "`") {
		t.Error(prose)
	}
	if got, want := Prose("@a #1 [b](http://c) <i> `@d``e` `f"), "@&#8203;a #&#8203;1 \\[b\\](http:&#8203;//c) &lt;i&gt; `@d` `e` f"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoFormatCarriesAnEscapeSequence(t *testing.T) {
	report := hostileReport()
	asJSON, jsonErr := JSON(report)
	asSARIF, sarifErr := SARIF{}.Render(report)
	if jsonErr != nil || sarifErr != nil {
		t.Fatal(jsonErr, sarifErr)
	}
	for _, rendered := range []string{Text{Patches: true}.Render(report), Markdown{Patches: true}.Render(report), string(asJSON), string(asSARIF)} {
		if strings.ContainsFunc(rendered, text.Invisible) {
			t.Errorf("%q", rendered)
		}
	}
	var decoded audit.Report
	if err := json.Unmarshal(asJSON, &decoded); err != nil || decoded.Servers[0].Name != hostile {
		t.Errorf("the JSON does not keep the name: %v", err)
	}
}

func TestSummaryKeepsItsSizeInBytes(t *testing.T) {
	var tools []string
	for i := range 300 {
		tools = append(tools, fmt.Sprint(i, strings.Repeat("語", 200)))
	}
	report := compared(snapshot("s", tools...), snapshot("s", tools[:100]...))
	for _, limit := range []int{60_000, 5_000, 500} {
		got := Markdown{MaxBytes: limit}.Render(report)
		if len(got) > limit || !utf8.ValidString(got) || !strings.HasPrefix(got, "### ❌ Failed") || !strings.Contains(got, "`mcp-referee audit") ||
			strings.Count(got, "<details>") != strings.Count(got, "</details>") {
			t.Errorf("%d bytes for a limit of %d: %.300s", len(got), limit, got)
		}
	}
}

func TestSARIF(t *testing.T) {
	report := compared(snapshot("a b", "one", "two"), snapshot("a b", "one", "gone"))
	report.Servers = append(report.Servers, audit.Server{Name: "broken", Failure: &audit.Failure{Message: "It crashed."}})
	file, err := SARIF{ForAPI: true, Info: true}.Render(report)
	if err != nil {
		t.Fatal(err)
	}
	runs := jsontree.Lenient(file).Get("runs").Items()
	results, fingerprints := runs[0].Get("results").Items(), map[string]bool{}
	for _, result := range results {
		fingerprints[result.Get("partialFingerprints", "primaryLocationLineHash").Text()] = true
		rule := runs[0].Get("tool", "driver", "rules").Step(string(result.Get("ruleIndex").Raw()))
		uri := result.Get("locations").Step("0").Get("physicalLocation", "artifactLocation", "uri").Text()
		if rule.Get("id").Text() != result.Get("ruleId").Text() || uri != "src/a%20b" {
			t.Errorf("%s", result.Raw())
		}
	}
	server := report.Servers[0]
	if current := len(server.Findings) - len(server.With(audit.StatusFixed)); len(results) != current || len(fingerprints) != current {
		t.Errorf("%d results and %d fingerprints for %d findings", len(results), len(fingerprints), current)
	}
	if len(runs) != 1 || !strings.Contains(string(runs[0].Get("invocations").Raw()), "`broken` was not audited. It crashed.") {
		t.Errorf("a failed audit would close alerts, or is not named: %s", file)
	}
}

func TestSARIFHasOneToTwentyRunsAndClosesNoAlertOfAFailedServer(t *testing.T) {
	for _, tc := range []struct {
		servers, failed, runs, results int
		last                           string
	}{
		{0, -1, 1, 0, "mcp-referee/"},
		{1, 0, 1, 0, "mcp-referee/"},
		{20, -1, 20, 20, "mcp-referee/19/"},
		{45, -1, 20, 45, "mcp-referee-rest/"},
		{21, 0, 19, 20, "mcp-referee-rest/"},
		{21, 20, 19, 19, "mcp-referee/18/"},
	} {
		servers := []audit.Server{{Name: "gone", Outcome: audit.OutcomeRemoved}}
		for i := range tc.servers {
			server := audit.Server{Name: fmt.Sprint(i), Outcome: audit.OutcomeAudited, Findings: []audit.Finding{{Rule: "r"}}}
			if i == tc.failed {
				server = audit.Server{Name: server.Name, Failure: &audit.Failure{}}
			}
			servers = append(servers, server)
		}
		file, err := SARIF{}.Render(audit.Report{Servers: servers})
		runs, results := jsontree.Lenient(file).Get("runs").Items(), strings.Count(string(file), `"physicalLocation"`)
		if err != nil || len(runs) != tc.runs || strings.Count(string(file), `"results": [`) != tc.runs || results != tc.results ||
			runs[len(runs)-1].Get("automationDetails", "id").Text() != tc.last {
			t.Errorf("%+v: %d runs with %d located results, %v", tc, len(runs), results, err)
		}
	}
}
