package text

import (
	"fmt"
	"strings"
	"testing"
)

func TestQuote(t *testing.T) {
	for value, want := range map[string]string{
		"plain":                  "`plain`",
		"":                       "`\"\"`",
		"a`b\nc":                 "`a'b\\nc`",
		"\x1b[31m\u202e\u200b":   "`\\u{1b}[31m\\u{202e}\\u{200b}`",
		"\xff":                   "`\uFFFD`",
		strings.Repeat("é", 160): "`" + strings.Repeat("é", 160) + "`",
		strings.Repeat("é", 161): "`" + strings.Repeat("é", 159) + "…`",
	} {
		if got := Quote(value); got != want {
			t.Errorf("Quote(%q) = %s, want %s", value, got, want)
		}
	}
}

func TestTailKeepsTheEndAndNoEscapes(t *testing.T) {
	var tail Tail
	for i := range 10_000 {
		_, _ = fmt.Fprintf(&tail, "\x1b[1mline\t%d\x1b[0m\x07\r\n", i)
	}
	lines := strings.Split(tail.String(), "\n")
	if len(lines) != tailLines || lines[len(lines)-1] != "line\t9999\\u{7}" || len(tail.data) > 2*keptBytes {
		t.Errorf("kept %d bytes and %d lines, the last %q", len(tail.data), len(lines), lines[len(lines)-1])
	}
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{"fail_on": "fail-on", "minscore": "min-score", "colour": ""} {
		if got := Nearest(word, []string{"fail-on", "min-score"}); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestTailMasksBeforeItCuts(t *testing.T) {
	var tail Tail
	const password = "Winter-Tulip-77!"
	_, _ = tail.Write([]byte("PGPASSWORD='" + password + "' " + strings.Repeat(".", tailBytes-len(password))))
	if got := tail.String(); strings.Contains(got, "Tulip") {
		t.Errorf("%.40q", got)
	}
}

func TestTheCauseOfAFailureOutlastsTheOutputAfterIt(t *testing.T) {
	const cause = "src/pdf.ts(4,20): error TS2307: Cannot find module 'sharp'."
	var tail Tail
	_, _ = tail.Write([]byte("> tsc\n" + cause + "\n"))
	if got := tail.WithCause(); got != tail.String() {
		t.Errorf("a cause that is in view is repeated:\n%s", got)
	}
	_, _ = tail.Write([]byte(strings.Repeat("TSFILE: /work/dist/error-handlers.js\nTSFILE: /work/dist/failed.js\n", 400) + "Total time: 4.78s\n"))
	if got := tail.WithCause(); !strings.Contains(TellingLines(got), cause) || !strings.HasSuffix(got, tail.String()) {
		t.Error(got)
	}
}
