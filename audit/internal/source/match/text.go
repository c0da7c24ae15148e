package match

import (
	"strings"
	"unicode"
)

// Hole stands for the part of a string that the source does not show.
const Hole = "\x00"

// Fits reports whether the holes of a pattern can be filled to give text.
func Fits(pattern, text string) bool {
	parts := strings.Split(pattern, Hole)
	rest, ok := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// Fold makes the spellings of one name equal: getUser, get_user and GET-USER.
func Fold(name string) string {
	return strings.Map(func(char rune) rune {
		if unicode.IsLetter(char) || unicode.IsDigit(char) {
			return unicode.ToLower(char)
		}
		return -1
	}, name)
}

// Squeeze drops all white space.
func Squeeze(text string) string { return strings.Join(strings.Fields(text), "") }
