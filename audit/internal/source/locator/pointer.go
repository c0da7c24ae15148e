package locator

import "github.com/mcp-referee/mcp-referee/audit/internal/jsontree"

// keysIn splits a pointer into a listed item. A prompt's argument gets its name in place of its
// index, since that is how sources declare it.
func keysIn(listed *jsontree.Value, pointer string) []string {
	keys := jsontree.Keys(pointer)
	if len(keys) > 1 && keys[0] == "arguments" {
		if argument := listed.Get("arguments").Step(keys[1]); argument != nil {
			keys[1] = argument.Get("name").Text()
		}
	}
	return keys
}

// Descend follows keys from a place until they end or step uses none. It gives the keys that are left.
func Descend[P any](place P, keys []string, step func(P, []string) (next P, used int)) (reached P, rest []string) {
	for len(keys) > 0 {
		next, used := step(place, keys)
		if used == 0 {
			return place, keys
		}
		place, keys = next, keys[used:]
	}
	return place, nil
}

// IsDefinitions reports whether a keyword of JSON Schema holds definitions.
func IsDefinitions(keyword string) bool { return keyword == "$defs" || keyword == "definitions" }

// IsBranches reports whether a keyword of JSON Schema holds a list of branches.
func IsBranches(keyword string) bool {
	return keyword == "anyOf" || keyword == "oneOf" || keyword == "allOf"
}

// HoldsNames reports whether the keys below a keyword are names that the author chose.
func HoldsNames(keyword string) bool { return keyword == "properties" || IsDefinitions(keyword) }

// NamesIn lists the properties and definitions that keys name. last is the index of the last of them, or -1.
func NamesIn(keys []string) (names []string, last int) {
	last = -1
	for i := 0; i+1 < len(keys); i++ {
		if HoldsNames(keys[i]) {
			i++
			names, last = append(names, keys[i]), i
		}
	}
	return names, last
}
