package checks

import "strings"

// maxSummaryBytes is GitHub's limit, which it documents in characters and enforces in bytes.
const maxSummaryBytes = 65_535

// WithNotes appends to a plan's summary the notes that fit into a check run.
func WithNotes(summary string, notes []string) string {
	for _, note := range notes {
		if longer := summary + "\n\n" + note; len(longer) <= maxSummaryBytes {
			summary = longer
		}
	}
	return summary
}

// clip cuts plain text to at most limit bytes of valid UTF-8.
func clip(plain string, limit int) string {
	const ellipsis = "…"
	if plain = strings.ToValidUTF8(plain, "\uFFFD"); len(plain) <= limit {
		return plain
	}
	return strings.ToValidUTF8(plain[:limit-len(ellipsis)], "") + ellipsis
}
