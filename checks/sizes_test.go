package checks

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcp-referee/mcp-referee/audit"
)

func TestEveryTextKeepsItsLimitInBytes(t *testing.T) {
	// The second grows eightfold when it is escaped.
	for _, long := range []string{strings.Repeat("語", 22_000), strings.Repeat("@", 8500)} {
		in := everyField(func() string { return "word" })
		server := &in.Report.Servers[0]
		server.Findings[0].Message, in.Report.Problem = long, &audit.Problem{Title: "A fault", Message: long, Location: &audit.Location{File: "a"}}
		in.Patch = func([]audit.Edit) (string, error) { return strings.Repeat("`", 19_000), nil }
		made := mustPlan(t, in)

		texts := append(bodies(made), WithNotes(made.Summary, slices.Repeat([]string{strings.Repeat("語", 300)}, 100)))
		for _, body := range texts {
			if len(body) > maxSummaryBytes || !utf8.ValidString(body) {
				t.Errorf("%d bytes: %.60q", len(body), body)
			}
		}
		for _, a := range append(made.Annotations, annotation("a", 1, audit.Info, long, long)) {
			if len(a.Title) > 255 || len(a.Message) > 64_000 || !utf8.ValidString(a.Title+a.Message) || a.Line < 1 {
				t.Errorf("line %d has a title of %d bytes and a message of %d", a.Line, len(a.Title), len(a.Message))
			}
		}
	}
}

func TestLinesThatMarkdownWouldChangeAreNotSuggested(t *testing.T) {
	for lines, want := range map[string]bool{"a\r\nb\r\n": true, "a\rb\n": false, "a\x00\n": false, "\xff\n": false, strings.Repeat("a", 9000): false} {
		if survivesAFence(lines) != want {
			t.Errorf("%.20q: want %v", lines, want)
		}
	}
}
