package text

import "strings"

// Summary is the first paragraph of a description on one line. Of a long one it keeps the sentences that fit.
func Summary(description string) string {
	const longest = 300
	var words []string
	for line := range strings.Lines(strings.TrimSpace(description)) {
		if strings.TrimSpace(line) == "" {
			break
		}
		words = append(words, strings.Fields(line)...)
	}
	paragraph := strings.Join(words, " ")
	short := Shorten(paragraph, longest)
	if end := strings.LastIndex(short, ". "); short != paragraph && end > 0 {
		return short[:end+1]
	}
	return short
}
