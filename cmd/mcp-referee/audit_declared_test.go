package main

import (
	"strings"
	"testing"
)

func TestABreakingChangeBlocksACheckoutUntilItIsDeclared(t *testing.T) {
	t.Parallel()
	const drop = `echo '{"name":"notes","version":"1.0.0"}' >package.json; lists 'feat!: first' get_a get_b; git checkout -qb change; lists drop get_a; `
	for name, test := range map[string]struct {
		script, declaredBy string
		flags              []string
	}{
		"nothing":              {},
		"a commit of the base": {script: `git checkout -q main; commit 'fix!: other'; git checkout -q change; git merge -q --no-edit main`},
		"an earlier commit":    {script: `commit 'feat(tools)!: drop b'; commit tidy`, declaredBy: "the commit `feat(tools)!: drop b`"},
		"the flag":             {flags: []string{"--allow-breaking"}, declaredBy: "`--allow-breaking`"},
		"a version":            {script: `echo '{"version":"2.0.0"}' >package.json`, declaredBy: "version `2.0.0` in `package.json`"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := referee(t, history(t, drop+test.script), append([]string{"audit", "--base=main", "--sandbox=none", "--format=json"}, test.flags...)...)
			if test.declaredBy == "" {
				run.expect(1, "1 undeclared breaking change")
			} else {
				run.expect(0, `"declaredBy": "`+test.declaredBy+`"`)
			}
		})
	}
}

func TestOnlyTheChangesOwnIgnoreEntriesAreCalledUnused(t *testing.T) {
	t.Parallel()
	dir := history(t, `ignore() { echo "ignore: [{rule: 'tools/*', name: get_a}, {rule: 'tools/*', name: $1}]" >>.github/mcp-referee.yml; }
		lists first get_a; git checkout -qb change; ignore typo; commit typo; git checkout -q main; ignore newer; commit newer; git checkout -q change`)
	referee(t, dir, "audit", "--base=main", "--sandbox=none", "--format=json").expect(0, "remove it: `{rule: tools/*, name: typo}`.")
	referee(t, dir, "audit", "--cwd=.", "--", "sh", "-c", "cp tools built; sh server.sh").expect(0, "name: typo}")
}

func TestARemovedToolIsPlacedWhereTheDiffRemovesIt(t *testing.T) {
	t.Parallel()
	dir := history(t, `printf 'server.tool("get_%s", {}, run);\n' a b c d >old.ts; lists first get_a get_b get_c get_d
		git checkout -qb change; git mv old.ts new.ts; grep -v get_c new.ts >kept; mv kept new.ts; lists drop get_a get_b get_d`)
	changes := referee(t, dir, "audit", "--base=main", "--sandbox=none", "--format=json").expect(1).server().Changes
	if len(changes) != 1 || changes[0].Location == nil || changes[0].Location.File != "new.ts" || changes[0].Location.Line != 2 {
		t.Errorf("%+v", changes)
	}
}

func TestAnEditOfTheConfigIsCalledOutUnlessItIsOfATest(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		edit      string
		calledOut bool
	}{{`s/}]/, test: sh check.sh}]/`, false}, {`s/}]/, env: {A: b}}]/`, true}, {`s/}]/}]\ngate: {min-score: 1}/`, true}} {
		dir := history(t, `lists first get_a; git checkout -qb change; sed -i '`+test.edit+`' .github/mcp-referee.yml; commit edit
			git checkout -q main; echo a >README; commit later; git checkout -q change`)
		got := referee(t, dir, "audit", "--base=main", "--sandbox=none", "--format=json").expect(0).stdout
		if strings.Contains(got, `"editsConfig": true`) != test.calledOut || strings.Contains(got, "This change edits") != test.calledOut {
			t.Errorf("%s:\n%s", test.edit, got)
		}
	}
}
