package poison

import (
	"strings"
	"unicode"
)

// Disguise gives the name that this one passes for, if it has invisible or styled characters, or a
// word that mixes scripts. For an honest name in any one script it is empty.
func Disguise(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return isInvisible(r) || r > unicode.MaxASCII && unicode.IsLetter(r) }) {
		return ""
	}
	seen := plain(name, "")
	if latin := translate(seen, twins().toLatin); isASCII(latin) && strings.ContainsFunc(seen, isLatin) {
		return latin
	}
	var out strings.Builder
	for len(seen) > 0 {
		end := strings.IndexFunc(seen, func(r rune) bool { return !isAlphanumeric(r) })
		if end < 0 {
			end = len(seen)
		}
		gap := len(seen) - len(strings.TrimLeftFunc(seen[end:], func(r rune) bool { return !isAlphanumeric(r) }))
		out.WriteString(inOneScript(seen[:end]) + seen[end:gap])
		seen = seen[gap:]
	}
	if out.String() == plain(name, "") {
		return ""
	}
	return out.String()
}

func isLatin(r rune) bool { return unicode.Is(unicode.Latin, r) }

var asciiTwins = strings.NewReplacer("I", "l", "1", "l", "0", "o", "O", "o", "rn", "m", "vv", "w")

// Skeleton is the same for names that a reader would take for each other.
func Skeleton(name string) string {
	return asciiTwins.Replace(translate(plain(name, ""), twins().toLatin))
}
