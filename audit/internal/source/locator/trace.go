package locator

import (
	"slices"
	"strings"
	"sync"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// A describer is an Item that can tell which description its source gives to a parameter or, for the one key
// "description", to the item itself. It gives "" if there is none, or if that is in doubt.
type describer interface {
	Description(keys []string) match.Pattern
}

// presenceIn tells what a declaration has of a missing description.
func presenceIn(item Item, keys []string) audit.Presence {
	if d, ok := item.(describer); ok {
		if text := d.Description(keys); text.Visible() > 0 {
			return audit.Declared
		} else if !text.Whole() {
			return audit.Likely
		}
	}
	return ""
}

// Trace completes what the matches of a search say of the gaps that were asked about. It looks for the words that each
// had on the other side, which works in any language.
func Trace(in Input, dir string, queries []Query, matches []match.Match) {
	// Shorter words may be there by chance, and later ones may be computed.
	const fewestBytes, mostBytes = 12, 32
	sources := sync.OnceValue(func() string { return foldedSources(in, dir) })
	for i, q := range queries {
		m := &matches[i]
		if q.Gap == nil || m.Presence == audit.Declared {
			continue
		}
		words := match.Fold(q.Gap.Text)
		words = words[:min(len(words), mostBytes)]
		switch exact, telling := m.Precision == audit.PrecisionExact, len(words) >= fewestBytes; {
		case exact && (q.Gap.Parameter || telling && isInStringOnLine(in, m.Span, words)):
			m.Presence = audit.Declared
		case m.Presence != "":
		case telling && strings.Contains(sources(), words):
			m.Presence = audit.Likely
		case m.Found():
			m.Presence = audit.Absent
		}
	}
}

// isInStringOnLine reports whether folded words stand between the quotes that follow a declaration's name on its line.
func isInStringOnLine(in Input, name match.Span, words string) bool {
	const quotes, reach = "\"'`", 300
	file, err := in.Files.Read(name.File)
	if err != nil {
		return false
	}
	_, rest := file.LineAround(name.End)
	rest, _, _ = strings.Cut(rest[:min(len(rest), reach)], " //")
	first, last := strings.IndexAny(rest, quotes), strings.LastIndexAny(rest, quotes)
	return first < last && strings.Contains(match.Fold(rest[first:last]), words)
}

// foldedSources is the text of the server's own code and data, without the punctuation and line breaks that sources add to words.
func foldedSources(in Input, dir string) string {
	written, _ := in.Files.Sources(dir, "")
	names := slices.Concat(written, in.Files.Data(dir))
	in.Files.Preload(names)
	var all strings.Builder
	for _, name := range names {
		if file, err := in.Files.Read(name); err == nil {
			all.WriteString(match.Fold(file.Text))
		}
	}
	return all.String()
}
