package match

import (
	"slices"
	"strings"
	"unicode"
)

// Pattern is a string with a Hole for each part that the source does not show.
type Pattern string

// Hole stands for any text.
const Hole = "\x00"

// Whole reports whether all of the string is known.
func (p Pattern) Whole() bool { return !strings.Contains(string(p), Hole) }

// Known counts the bytes that are known.
func (p Pattern) Known() int { return len(p) - strings.Count(string(p), Hole) }

// Visible counts the bytes that are known, white space aside.
func (p Pattern) Visible() int { return p.Squeeze().Known() }

// Squeeze drops all white space.
func (p Pattern) Squeeze() Pattern { return Pattern(strings.Join(strings.Fields(string(p)), "")) }

// Matches reports whether the holes can be filled to give text.
func (p Pattern) Matches(text string) bool {
	parts := strings.Split(string(p), Hole)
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

// MatchesVisibly is Matches, white space aside.
func (p Pattern) MatchesVisibly(text string) bool {
	return p.Squeeze().Matches(string(Pattern(text).Squeeze()))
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

// ContainsAny reports whether text holds one of the parts.
func ContainsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
