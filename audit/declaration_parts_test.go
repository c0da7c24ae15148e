package audit

import "testing"

func TestEachPartDeclaresOnlyItsOwnBreakingChanges(t *testing.T) {
	leaving := func(tools string) Report {
		return NewReport([]Server{Compare(snapshot(tools), snapshot("a b c"), Policy{})})
	}
	const title = "the title"
	versioned, joined := leaving("a c"), leaving("a")
	versioned.Servers[0].DeclaredBy, joined.Servers[0].DeclaredBy = "the version", "the version"
	for name, test := range map[string]struct {
		parts []Part
		want  Verdict
	}{
		"each its own":               {[]Part{{1, title, leaving("a b")}, {2, "", versioned}, {3, "", leaving("a b c")}}, VerdictPass},
		"one for another":            {[]Part{{1, title, leaving("a b")}, {2, "", leaving("a c")}}, VerdictFail},
		"a version for another":      {[]Part{{1, "", leaving("a b")}, {2, "", versioned}}, VerdictFail},
		"only together, by one":      {[]Part{{1, title, leaving("a b")}, {2, "", leaving("a b c")}}, VerdictFail},
		"only together, by both":     {[]Part{{1, title, leaving("a b")}, {2, title, leaving("a b c")}}, VerdictPass},
		"only together, one unknown": {[]Part{{1, title, leaving("a b")}, {}}, VerdictFail},
		"by one not audited yet":     {[]Part{{1, "", leaving("a b c")}, {2, title, Report{}}}, VerdictPass},
		"not audited, for another":   {[]Part{{1, "", leaving("a b")}, {2, title, Report{}}}, VerdictFail},
	} {
		if got := joined.DeclareParts(test.parts); got.Verdict != test.want {
			t.Errorf("%s: %s, declared by %s", name, got.Verdict, got.DeclaredBy)
		}
	}
}
