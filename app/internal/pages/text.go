package pages

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/report"
)

// Text is masked before it is cut, since half a secret is not recognised.

func name(text string) string     { return clip(oneLine(text), maxName) }
func sentence(text string) string { return clip(oneLine(text), maxSentence) }
func block(text string) string    { return clip(report.Visible(text), maxBlock) }

func oneLine(text string) string { return strings.ReplaceAll(report.Visible(text), "\n", `\n`) }

func logEnd(log string) string {
	runes := []rune(report.Printable(log))
	if len(runes) <= maxBlock {
		return string(runes)
	}
	return "…" + string(runes[len(runes)-maxBlock:])
}

func clip(text string, limit int) string {
	for offset := range text {
		if limit--; limit < 0 {
			return text[:offset] + "…"
		}
	}
	return text
}

// span is a piece of a report's sentence, which quotes between backticks.
type span struct {
	Text   string
	Quoted bool
}

func spans(sentence string) (all []span) {
	for i, text := range strings.Split(sentence, "`") {
		if text != "" {
			all = append(all, span{text, i%2 == 1})
		}
	}
	return all
}
