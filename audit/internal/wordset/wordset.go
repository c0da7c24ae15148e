// Package wordset makes lookup tables from lists of words.
package wordset

import "strings"

// Of gives the set of the words in a list, which spaces separate.
func Of(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
