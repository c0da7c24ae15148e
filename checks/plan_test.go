package checks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
)

func finding(status audit.Status, category audit.Category, line int) audit.Finding {
	return audit.Finding{
		Rule: "tools/title-missing", Category: category, Severity: audit.Warning, Status: status, Name: fmt.Sprint("tool", line),
		Message: fmt.Sprint("About line ", line, "."), Location: &audit.Location{File: "a.ts", Line: line}, Fix: &audit.Fix{Question: "Is it so?"},
	}
}

func info(line int) audit.Finding {
	f := finding(audit.StatusNew, audit.CategorySecurity, line)
	f.Severity = audit.Info
	return f
}

func audited(findings ...audit.Finding) audit.Server {
	return audit.Server{Name: "s", Outcome: audit.OutcomeAudited, Score: &audit.Score{Base: new(1.0), Delta: new(0.0)}, Findings: findings}
}

func plan(t *testing.T, in Input) Plan {
	t.Helper()
	in.Patch = func(edits []audit.Edit) (string, error) {
		var patch strings.Builder
		for _, edit := range edits {
			fmt.Fprintf(&patch, "patch for %d-%d\n", edit.StartLine, edit.EndLine)
		}
		return patch.String(), nil
	}
	made, err := NewPlan(in)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestWhatLetsAMergeThrough(t *testing.T) {
	notSetUp := audit.Server{Failure: &audit.Failure{Stage: audit.StageStart}, NotSetUp: true}
	blocked := audited()
	blocked.Blockers = []string{"No."}
	noticed := func(editsConfig bool) audit.Report {
		return audit.Report{Verdict: audit.VerdictPass, Servers: []audit.Server{audited()}, Notices: []string{"Know this."}, EditsConfig: editsConfig}
	}
	changed := func(change audit.Change) audit.Report {
		report := audit.NewReport([]audit.Server{audited()})
		report.Servers[0].Changes = []audit.Change{change}
		return report
	}
	for name, test := range map[string]struct {
		report     audit.Report
		conclusion string
		quiet      bool
		uploads    int
	}{
		"old debt alone":               {audit.NewReport([]audit.Server{audited(finding(audit.StatusExisting, audit.CategoryDocs, 1))}), "success", true, 1},
		"a new warning":                {audit.NewReport([]audit.Server{audited(finding(audit.StatusNew, audit.CategoryDocs, 1))}), "success", false, 1},
		"a fix":                        {audit.NewReport([]audit.Server{audited(finding(audit.StatusFixed, audit.CategoryDocs, 1))}), "success", true, 1},
		"info alone":                   {audit.NewReport([]audit.Server{audited(info(1))}), "success", true, 1},
		"an optional parameter":        {changed(audit.Change{Message: "It was added."}), "success", true, 1},
		"new text":                     {changed(audit.Change{Diff: "+Words."}), "success", false, 1},
		"what may break":               {changed(audit.Change{MayBreak: true}), "success", false, 1},
		"a standing notice":            {noticed(false), "success", true, 1},
		"an edit to the config":        {noticed(true), "success", false, 1},
		"no server":                    {audit.NewReport(nil), "skipped", true, 0},
		"a blocker":                    {audit.NewReport([]audit.Server{blocked}), "failure", false, 1},
		"a crash":                      {audit.NewReport([]audit.Server{{Failure: &audit.Failure{Stage: audit.StageStart}}}), "failure", false, 0},
		"not set up":                   {audit.NewReport([]audit.Server{audited(), notSetUp}), "neutral", true, 1},
		"not set up, beside a blocker": {audit.NewReport([]audit.Server{notSetUp, blocked}), "failure", false, 1},
		"our own fault":                {audit.Problem{Title: "A fault"}.Report(), "failure", false, 0},
	} {
		if got := plan(t, Input{Report: test.report}); got.Conclusion != test.conclusion || got.Quiet != test.quiet || len(got.SARIF) != test.uploads {
			t.Errorf("%s: %s, quiet %v, %d uploads", name, got.Conclusion, got.Quiet, len(got.SARIF))
		}
	}
}

func TestOldDebtAndInfoAreNotAnnotatedAndCodeScanningGetsItsSelection(t *testing.T) {
	report := audit.NewReport([]audit.Server{audited(finding(audit.StatusNew, audit.CategoryDocs, 1), finding(audit.StatusExisting, audit.CategorySecurity, 2), info(3))})
	want := []Annotation{{Path: "a.ts", Line: 1, Level: "warning", Title: "tools/title-missing", Message: "About line 1."}}
	if diff := cmp.Diff(want, plan(t, Input{Report: report}).Annotations); diff != "" {
		t.Error(diff)
	}
	for selection, want := range map[audit.CodeScanning]int{"": 1, audit.CodeScanningAll: 2, audit.CodeScanningOff: 0} {
		if got := strings.Count(strings.Join(plan(t, Input{Report: report, CodeScanning: selection}).SARIF, ""), `"ruleId"`); got != want {
			t.Errorf("code-scanning %q uploads %d results, want %d", selection, got, want)
		}
	}
}

func TestABreakIsAnnotatedOnItsLineAsGravelyAsItCounts(t *testing.T) {
	server := audited()
	server.Changes = []audit.Change{
		{Breaking: true, Message: "One went.", Location: &audit.Location{File: "a.ts", Line: 1}},
		{Breaking: true, Message: "Two went.", Location: &audit.Location{File: "a.ts", Line: 1}},
		{MayBreak: true, Message: "It differs.", Location: &audit.Location{File: "a.ts", Line: 2}},
		{Message: "One came.", Location: &audit.Location{File: "a.ts", Line: 3}},
		{Breaking: true, Message: "It is nowhere."},
	}
	warned := audit.NewReport([]audit.Server{server})
	server.Blockers, server.Causes = []string{"No."}, []audit.Cause{audit.CauseUndeclared}
	blocked := audit.NewReport([]audit.Server{server})
	for level, report := range map[string]audit.Report{"failure": blocked, "warning": warned, "notice": blocked.Declare("the title")} {
		got := plan(t, Input{Report: report}).Annotations
		if len(got) != 2 || got[0].Level != level || got[1].Level != "notice" || !strings.HasPrefix(got[0].Message, "One went.\n\nTwo went.") ||
			(strings.Count(got[0].Message, "`breaking` label") == 1) != (level == "failure") {
			t.Errorf("%s: %+v", level, got)
		}
	}
}

func TestEditsOutsideOneHunkGoToTheSummary(t *testing.T) {
	var in Input
	in.Diff.Add("a.ts", "@@ -7,7 +7,7 @@\n+@@ -1 +1,99 @@\n@@ -15,7 +15,7 @@ code\n@@ -22,7 +22,7 @@\n@@ -40 +40 @@\n@@ -50,2 +49,0 @@")
	var findings []audit.Finding
	for _, lines := range [][2]int{{6, 7}, {7, 7}, {12, 13}, {14, 14}, {21, 22}, {40, 40}, {49, 49}} {
		f := finding(audit.StatusNew, audit.CategoryDocs, lines[0])
		findings = append(findings, f)
		in.Edits = append(in.Edits, audit.Edit{File: "a.ts", StartLine: lines[0], EndLine: lines[1], New: "a ```b```\r\nc\r\n", Fixes: []string{f.Fingerprint("s")}})
	}
	in.Report = audit.NewReport([]audit.Server{audited(findings...)})
	got := plan(t, in)

	var suggested []int
	for _, s := range got.Suggestions {
		suggested = append(suggested, s.StartLine, s.Line)
	}
	if diff := cmp.Diff([]int{7, 7, 12, 13, 40, 40}, suggested); diff != "" {
		t.Fatal(diff)
	}
	if want := "```diff\npatch for 6-7\npatch for 14-14\npatch for 21-22\npatch for 49-49\n```"; !strings.Contains(got.Summary, want) {
		t.Error(got.Summary)
	}
	if body := got.Suggestions[0].Body; !strings.Contains(body, "About line 7.") || !strings.HasSuffix(body, "Is it so?\n\n````suggestion\na ```b```\nc\n````\n") {
		t.Errorf("%q", body)
	}
}
