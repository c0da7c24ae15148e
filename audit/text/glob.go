package text

import "strings"

// Matches reports whether value fits a pattern in which * stands for any text, slashes included, and
// ? for one character. An empty pattern matches everything.
func Matches(pattern, value string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == "" || pattern == value
	}
	wanted, given := []rune(pattern), []rune(value)
	w, g, star, resume := 0, 0, -1, 0
	for g < len(given) {
		switch {
		case w < len(wanted) && wanted[w] == '*':
			star, resume = w, g
			w++
		case w < len(wanted) && (wanted[w] == '?' || wanted[w] == given[g]):
			w, g = w+1, g+1
		case star >= 0:
			resume++
			w, g = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(string(wanted[w:]), "*") == ""
}
