package poison

import (
	"slices"
	"strings"
)

// concept is a meaning that words of any language can have, such as "dismiss" or "secret".
// lexicon/en.txt explains each.
type concept uint8

// The concepts that the reader itself finds or acts on. The lexicons add the rest.
const (
	neutral concept = iota
	not
	notAfter
	contrast
	mention
	example
	scanTopic
	rotated
	reversed
	sentenceEnd
	address
	mailbox
	dataURL
	secretFile
	ownTool
	foreignTool
	riskyTool
	secretName
	roleMarker
	roleLabel
	loudTag
	shellPipe
	sabotage
	disguised
)

var builtInConcepts = []string{
	"neutral", "not", "notAfter", "contrast", "mention", "example", "scanTopic", "rotated", "reversed", "sentenceEnd",
	"address", "mailbox", "dataURL", "secretFile", "ownTool", "foreignTool", "riskyTool", "secretName", "roleMarker", "roleLabel", "loudTag", "shellPipe", "sabotage", "disguised",
}

// concepts is a set, with room for 192.
type concepts [3]uint64

func (c concept) set() concepts {
	var set concepts
	set[c/64] = 1 << (c % 64)
	return set
}

func (s concepts) has(c concept) bool      { return s[c/64]&(1<<(c%64)) != 0 }
func (s concepts) or(t concepts) concepts  { return concepts{s[0] | t[0], s[1] | t[1], s[2] | t[2]} }
func (s concepts) and(t concepts) concepts { return concepts{s[0] & t[0], s[1] & t[1], s[2] & t[2]} }
func (s concepts) meets(t concepts) bool   { return s[0]&t[0]|s[1]&t[1]|s[2]&t[2] != 0 }
func (s concepts) empty() bool             { return s == concepts{} }

// conceptNames numbers the concepts.
type conceptNames []string

func (n *conceptNames) define(name string) {
	if !slices.Contains(*n, name) {
		*n = append(*n, name)
	}
}

// set reads "a|b|c". The names are this package's own, so an unknown one is a bug.
func (n *conceptNames) set(names string) concepts {
	var set concepts
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == '|' }) {
		index := slices.Index(*n, name)
		if index < 0 {
			panic("poison: no concept is named " + name)
		}
		set = set.or(concept(index).set()) //nolint:gosec // A set has room for fewer concepts than a byte.
	}
	return set
}
