package text

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Count gives "1 tool" or "2 tools".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// List gives "a", "a and b" or "a, b and c", with the given conjunction.
func List(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

// FirstFew keeps a list in a message short, and counts what it leaves out.
func FirstFew(phrases []string, most int) []string {
	if len(phrases) <= most {
		return phrases
	}
	return append(phrases[:most:most], strconv.Itoa(len(phrases)-most)+" more")
}

// QuoteFew is FirstFew for words from the server or the repository.
func QuoteFew(words []string, most int) []string {
	few := slices.Clone(FirstFew(words, most))
	for i := range min(len(words), most) {
		few[i] = Quote(few[i])
	}
	return few
}

// Capitalise puts the first letter in upper case.
func Capitalise(phrase string) string {
	if phrase == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(phrase)
	return string(unicode.ToUpper(first)) + phrase[size:]
}
