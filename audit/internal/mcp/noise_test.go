package mcp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/rules"
)

// differentLines gives lines that no blanking of numbers makes alike.
func differentLines(count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintf(&lines, "Loaded x%c%c%c%c\n", 'a'+i%26, 'a'+i/26%26, 'a'+i/676%26, 'a'+i/17576)
	}
	return lines.String()
}

func TestNoLimitOfTheClientHidesANewFinding(t *testing.T) {
	token := "ghp_" + strings.Repeat("k3Qz9XbT7mWd", 3)
	printing := func(lines string) script {
		return on(map[string]string{"initialize": lines + "\n" + initialized(`"tools":{}`)})
	}
	leaving := func(lines string) script {
		return on(map[string]string{"tools/list": result(`{`+tools("a")+`}`) + "\n" + lines + exit})
	}
	withKeys := func(count int) script {
		keys := make([]string, count)
		for i := range keys {
			keys[i] = fmt.Sprintf(`"bad key %d":1`, i)
		}
		return on(map[string]string{"tools/list": result(`{` + tools("a") + `,"_meta":{` + strings.Join(keys, ",") + `}}`)})
	}
	deep := func(text string) script {
		return on(map[string]string{"tools/list": result(`{"tools":[{"name":"a","x":` + strings.Repeat("[", 300) + text + strings.Repeat("]", 300) + `}]}`)})
	}
	long := strings.Repeat("word ", maxNoiseLineRunes)
	for name, test := range map[string]struct {
		base, head script
		rule       string
	}{
		"a token behind many lines":  {printing(differentLines(60)), printing(differentLines(60) + "Using " + token), "security/secret"},
		"a last word behind many":    {leaving(differentLines(60) + "Bye"), leaving(differentLines(60) + "Bye\nFor now"), "protocol/stdout-pollution"},
		"a token in place of an id":  {printing("Using id1"), printing("Using id1\nUsing " + token), "security/secret"},
		"a token ending a long line": {printing(long), printing(long + token), "security/secret"},
		"a further subject":          {withKeys(30), withKeys(31), "protocol/result-malformed"},
		"a subject past the limit":   {withKeys(maxSubjects + 1), withKeys(maxSubjects + 2), "protocol/result-malformed"},
		"a change in what is cut":    {deep(`"one"`), deep(`"two"`), "protocol/nested-too-deep"},
	} {
		snapshot := func(server script) *audit.Snapshot {
			o := collect(t, server)
			return &audit.Snapshot{Catalog: o.catalog.Mask(), Failure: o.failure, Findings: rules.Lint(o.catalog.Mask(), nil)}
		}
		base, raised := snapshot(test.base), ""
		for _, f := range audit.Compare(snapshot(test.head), base, audit.Policy{}).Raised() {
			raised += f.Rule + " "
		}
		if again := audit.Compare(snapshot(test.base), base, audit.Policy{}).Raised(); !strings.Contains(raised, test.rule) || len(again) > 0 {
			t.Errorf("%s raises %q, and no change raises %v", name, raised, again)
		}
	}
	if got := collect(t, printing(differentLines(maxNoiseLines+1))).failure; got == nil || !strings.Contains(got.Message, "20000 different lines") {
		t.Errorf("with too many lines to compare: %+v", got)
	}
}

func TestTheLikenessOfAMaskInOutputIsNoSecret(t *testing.T) {
	const likeness = "Tokens are shown as (masked-GitHub-token-1a2b)"
	logged := `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"` + likeness + `"}}`
	o := collect(t, on(map[string]string{"initialize": likeness + "\n" + initialized(`"tools":{},"logging":{}`) + "\n" + logged}))
	if noise := o.catalog.Observations.StdoutNoise; len(noise) != 1 || noise[0] != likeness {
		t.Fatalf("noise %q", noise)
	}
	for _, finding := range rules.Lint(o.catalog.Mask(), nil) {
		if finding.Category == audit.CategorySecurity || strings.Contains(finding.Message, "secret") {
			t.Errorf("%+v", finding)
		}
	}
}

func TestALikenessOnStdoutHidesNoSecret(t *testing.T) {
	leak := "Using ghp_" + strings.Repeat("a1B2c3D4e5", 4)
	likeness, _ := shortLine([]byte(leak))
	for _, printed := range [][]string{{likeness, leak}, {leak, likeness}} {
		var n noise
		for _, line := range printed {
			n.add(shortLine([]byte(line)))
		}
		catalog := &audit.Catalog{Observations: &audit.Observations{StdoutNoise: n.lines}, TrueMasks: n.trueMasks}
		if got := catalog.Mask().MasksIn(likeness).Secrets(); len(n.lines) != 1 || len(got) != 1 {
			t.Errorf("likeness first is %t: the lines %q have the secrets %v, want one", printed[0] == likeness, n.lines, got)
		}
	}
}
