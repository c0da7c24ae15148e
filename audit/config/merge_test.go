package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/audit"
)

func policyOf(t *testing.T, file string) audit.Policy {
	t.Helper()
	parsed, err := Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Policy
}

func TestDefaultsFillOnlyTheKeysThatAreLeftOut(t *testing.T) {
	own := policyOf(t, "gate: {min-score: 0}\nrules: {tools/title-missing: error}\nignore: []")
	defaults := policyOf(t, `gate: {min-score: 70, accept: admin}
rules: {tools/title-missing: off, tools/name-format: info}
ignore: [{rule: "*"}]
code-scanning: all`)
	merged, inherited := Merge(own, defaults)
	want := policyOf(t, "gate: {min-score: 0, accept: admin}\nrules: {tools/title-missing: error, tools/name-format: info}\nignore: []\ncode-scanning: all")
	if diff := cmp.Diff(want, merged) + cmp.Diff([]string{"code-scanning", "gate.accept", "rules.tools/name-format"}, inherited); diff != "" {
		t.Error(diff)
	}
	if len(own.Severities) != 1 {
		t.Errorf("merging changed its input: %v", own.Severities)
	}
}

func TestChangesNameEachKeyWithBothValues(t *testing.T) {
	got := Changes(policyOf(t, "gate: {max-drop: 5, breaking: fail}"), policyOf(t, "gate: {fail-on: none, breaking: fail}\nignore: [{rule: \"*\"}]"))
	if diff := cmp.Diff([]string{
		"`gate.fail-on` from the default to `none`", "`gate.max-drop` from `5` to the default", "`ignore` from the default to `[{\"Rule\":\"*\"}]`",
	}, got); diff != "" {
		t.Error(diff)
	}
}
