package audit

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestWhatDeclaresBreakingChanges(t *testing.T) {
	for label, want := range map[string]bool{
		"breaking": true, "Breaking Change": true, "💥 BREAKING": true, "semver:breaking": true, "kind/api-breaking": true, "notes-breaking": true,
		"non-breaking": false, "NonBreaking": false, "not breaking": false, "no_breaking_changes": false, "not-a-breaking-change": false,
		"breaking: no": false, "breaking-change/false": false, "break": false,
	} {
		if got := FindDeclaration([]string{"bug", label}, "", nil); (got == "the label `"+label+"`") != want {
			t.Errorf("label %q: got %q", label, got)
		}
	}
	for message, want := range map[string]bool{
		"feat!: drop x": true, "fix(api)!: drop x": true, "feat!(api): drop x": true, "[ABC-1] tools!: drop x": true, "✨ feat!: drop x": true,
		"Tidy (#4)\n\n* fix: a\n\n* refactor(b)!: drop x": true, "Drop x\r\n\r\nBREAKING CHANGE: x is gone": true, "BREAKING-CHANGE: no more x": true,
		"Drop x (BREAKING CHANGE)": true, "Drop x\n\n- [x] Breaking change (fix or feature)": true, "[Breaking] Drop x": true,
		"Drop x\n\nBreaking change: x is gone": true, "feat!: drop x, with no breaking changes to y": true,

		"Drop x!": false, "feat: drop x!": false, "fix: handle a!: b": false, "Tidy\n\nNote!: read this": false, `Revert "feat!: add x"`: false,
		"Tidy\n\n- [ ] BREAKING CHANGE": false, "Tidy\n\nNO BREAKING CHANGES": false, "Tidy, no breaking changes": false,
		"Tidy\n\nThis is not a BREAKING CHANGE.": false, "Tidy\n\nBREAKING CHANGE: none": false, "Tidy\n\n## BREAKING CHANGES\n\nN/A\n\n## Tests": false,
		"Tidy\n\n## Breaking Changes\n\n## Tests": false, "Tidy\n\n<!--\nBREAKING CHANGE: say what\n-->": false, "NON-BREAKING CHANGE: tidy": false,
		"Bump y\n\n<blockquote>\n<h3>BREAKING CHANGES</h3>\n</blockquote>": false, "Bump y\n\n> BREAKING CHANGE: z": false,
	} {
		if got := FindDeclaration(nil, "Tidy", []string{"fix: a", message}); (got != "") != want {
			t.Errorf("message %q: got %q", message, got)
		}
	}
	if got := FindDeclaration(nil, "feat!: a", nil) + ", " + FindDeclaration(nil, "", []string{"feat!: b\n\nc"}); got != "the title, the commit `feat!: b`" {
		t.Error(got)
	}
}

func TestADeclarationIsAddedAndWithdrawnOnAStoredReport(t *testing.T) {
	stored := func(report Report) (read Report) {
		file, _ := json.Marshal(report)
		if err := json.Unmarshal(file, &read); err != nil {
			t.Fatal(err)
		}
		return read
	}
	judged := func(head *Snapshot, answer Breaking) Report {
		return stored(NewReport([]Server{Compare(head, snapshot("a b"), Policy{Gate: Gate{Breaking: answer}})}))
	}
	blocked := judged(snapshot("a"), "")
	declared := stored(blocked.Declare("the title"))
	if declared.Verdict != VerdictPass || declared.DeclaredBy != "the title" || !declared.Servers[0].Changes[0].Declared {
		t.Errorf("declared: %+v", declared)
	}
	for _, report := range []Report{blocked, declared.Declare("")} {
		if s := report.Servers[0]; report.Verdict != VerdictFail || report.DeclaredBy != "" || s.Changes[0].Declared || s.Blocker(CauseUndeclared) == "" {
			t.Errorf("undeclared: %+v", report)
		}
	}
	if declared.Covers(blocked) || !blocked.Covers(declared) {
		t.Error("only an acceptance of the undeclared change should cover both")
	}
	declared.Servers[0].DeclaredBy = "version 2"
	if report := declared.Declare(""); report.Verdict != VerdictPass || report.DeclaredBy != "version 2" {
		t.Errorf("withdrawing a label withdraws a version: %+v", report)
	}

	restarted := snapshot("a")
	restarted.Recipe.Start = "node stub.js"
	for cause, report := range map[Cause]Report{
		CauseBreaking: judged(snapshot("a"), BreakingFail), CauseFindings: judged(snapshot("a", finding(Error, "a")), ""),
		CauseToolsLost: judged(restarted, ""), CauseServerRemoved: judged(nil, ""),
	} {
		if report = report.Declare("the title"); report.Verdict != VerdictFail || !slices.Equal(report.Servers[0].Causes, []Cause{cause}) {
			t.Errorf("%s is waived: %+v", cause, report)
		}
	}
	if report := judged(snapshot("a"), BreakingWarn).Declare(""); report.Verdict != VerdictPass {
		t.Errorf("under warn: %+v", report)
	}
}
