package secret

import (
	"strings"
	"sync"
)

// This file has quick tests that let nearly all text skip the patterns. Each holds for whatever they would mask.

// wordStats describes the words of a text, which are runs of the characters that secrets are made of.
type wordStats struct {
	// longestVaried is the length of the longest word that is not all lower case.
	longestVaried int
	// hasRandomWord is set by a long word with as many digits or capitals as looksRandom needs.
	hasRandomWord, login bool
}

const shortestSecret = 20

func wordStatsOf(content string) (s wordStats) {
	length, digits, capitals := 0, 0, 0
	for i := range len(content) {
		switch c := content[i]; {
		case c >= 'a' && c <= 'z', c == '_', c == '-', c == '+', c == '/', c == '=', c == '~':
		case c >= '0' && c <= '9':
			digits++
		case c >= 'A' && c <= 'Z':
			capitals++
		default:
			s.login = s.login || c == '@' && (strings.Contains(content[max(0, i-512):i], "://") || strings.HasPrefix(content[i:], "@tcp("))
			length, digits, capitals = 0, 0, 0
			continue
		}
		if length++; length >= shortestSecret && digits+capitals > 0 {
			s.longestVaried, s.hasRandomWord = max(s.longestVaried, length), s.hasRandomWord || digits >= 2 || capitals >= 6
		}
	}
	return s
}

// formatSet has a bit for each index of formats.
type formatSet uint64

type cue struct {
	text   string
	format formatSet
}

var cuesByFirstByte = sync.OnceValue(func() *[256][]cue {
	var index [256][]cue
	for i, f := range formats {
		for _, text := range f.cues {
			index[text[0]] = append(index[text[0]], cue{text, 1 << i})
		}
	}
	return &index
})

// cuedFormats finds the cues of all formats in one pass.
func cuedFormats(content string) (cued formatSet) {
	index := cuesByFirstByte()
	for i := range len(content) {
		for _, c := range index[content[i]] {
			if end := i + len(c.text); end <= len(content) && content[end-1] == c.text[len(c.text)-1] && content[i:end] == c.text {
				cued |= c.format
			}
		}
	}
	return cued
}

// namesCredential goes by upper case first, to fold as a pattern's (?i) does: ſ is an s.
func namesCredential(content string) bool {
	folded := strings.ToLower(strings.ToUpper(content))
	for _, name := range [...]string{"key", "secret", "token", "passw", "bearer", "basic"} {
		if strings.Contains(folded, name) {
			return true
		}
	}
	return false
}
