package web

import "strings"

// DiffLine is a line of a unified diff, with the stylesheet's class for it.
type DiffLine struct{ Class, Text string }

var diffClasses = map[byte]string{'+': "added", '-': "removed", '@': "hunk"}

// DiffLines splits a diff. It escapes nothing.
func DiffLines(diff string) (lines []DiffLine) {
	for line := range strings.Lines(diff) {
		lines = append(lines, DiffLine{diffClasses[line[0]], strings.TrimSuffix(line, "\n")})
	}
	return lines
}
