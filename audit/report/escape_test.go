package report

import "testing"

func TestProseStartsNoBlockAndMakesNoLink(t *testing.T) {
	for sentence, want := range map[string]string{
		"http:`//a.example":   "http:&#8203;//a.example",
		"www`.a.example":      "www&#8203;.a.example",
		"GH-12 and :octocat:": "GH&#8203;-12 and :&#8203;octocat:",
		"a`b@c.example`":      "a&#8203;`b@c.example`",
		"    - a":             `\- a`,
		"12. a":               `12\. a`,
		"`www.a.example` 1.":  "`www.a.example` 1.",
	} {
		if got := Prose(sentence); got != want {
			t.Errorf("%q: got %s, want %s", sentence, got, want)
		}
	}
}
