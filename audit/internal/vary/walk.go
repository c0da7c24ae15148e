package vary

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// longestPlace keeps long keys, repeated in every place below them, from taking quadratic room.
const longestPlace = 1024

// chooser is shown two different strings, two different numbers, or two orders of one list of
// strings, at a JSON Pointer into the first one's catalog. It reports whether to take the second.
type chooser func(place string, own, other *jsontree.Value) bool

// list is into for each of own's items, whose bytes are in documents. It pairs items by name. Since a name
// may vary too, or have been changed, the rest are paired by their descriptions and then in order.
func (take chooser) list(documents []json.RawMessage, place string, own, other []audit.Item) {
	for i, j := range lists.Pair(own, other,
		func(item audit.Item) string { return item.Name },
		func(item audit.Item) string { return text.WithoutVaryingParts(item.Value.Get("description").Text()) },
		func(item audit.Item) string { return outline(item.Name) }) {
		take.into(&documents[i], place+"/"+strconv.Itoa(i), own[i].Value, other[j].Value)
	}
}

// into sets document to own with the values that are taken from other, if any is.
func (take chooser) into(document *json.RawMessage, place string, own, other *jsontree.Value) {
	var rewritten json.RawMessage
	copied := 0
	differences(place, own, other, func(place string, value, instead *jsontree.Value) {
		if take(place, value, instead) {
			start := value.Offset() - own.Offset()
			rewritten, copied = append(append(rewritten, own.Raw()[copied:start]...), instead.Raw()...), start+len(value.Raw())
		}
	})
	if rewritten != nil {
		*document = slices.Concat(rewritten, own.Raw()[copied:])
	}
}

// differences visits what a chooser is shown, in the order of own's text.
func differences(place string, own, other *jsontree.Value, visit func(place string, own, other *jsontree.Value)) {
	switch {
	case bytes.Equal(own.Raw(), other.Raw()), len(place) > longestPlace:
	case own.IsObject():
		for _, member := range own.Members() {
			if member.Key != "required" || !member.Value.IsArray() { // Its order is never compared.
				differences(place+jsontree.Pointer(member.Key), member.Value, other.Get(member.Key), visit)
			}
		}
	case own.IsArray() && len(own.Items()) == len(other.Items()):
		if words := sortedStrings(own); words != nil && slices.Equal(words, sortedStrings(other)) {
			if own.Canonical() != other.Canonical() {
				visit(place, own, other)
			}
			return
		}
		for i, item := range own.Items() {
			differences(place+"/"+strconv.Itoa(i), item, other.Items()[i], visit)
		}
	case own.IsString() && other.IsString() && own.Text() != other.Text(), isNumber(own) && isNumber(other):
		visit(place, own, other)
	}
}

// sortedStrings is nil unless the array holds nothing but strings.
func sortedStrings(array *jsontree.Value) []string {
	if slices.ContainsFunc(array.Items(), func(item *jsontree.Value) bool { return !item.IsString() }) {
		return nil
	}
	return slices.Sorted(slices.Values(array.Texts()))
}

func isNumber(value *jsontree.Value) bool {
	return value != nil && strings.ContainsRune("-0123456789", rune(value.Raw()[0]))
}
