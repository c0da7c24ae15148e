package audit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// nameLike matches what could be an item's name within a text.
var nameLike = regexp.MustCompile(`\w+(?:[.-]\w+)*`)

// findRenames gives, for items that the head lacks, the added item that each has become. It goes
// from the strictest likeness to the loosest, so that a true twin is never taken by another.
func findRenames(added, removed []entry) map[itemKey]string {
	names := map[string]bool{}
	for _, e := range slices.Concat(added, removed) {
		names[e.name] = true
	}
	// Descriptions name their own tool and its neighbours, which may be renamed along with it.
	withoutNames := func(content string) string {
		return nameLike.ReplaceAllStringFunc(content, func(word string) string {
			if names[word] {
				return "\x00"
			}
			return word
		})
	}
	renamed, taken := map[itemKey]string{}, map[itemKey]bool{}
	pairBy := func(likeness func(entry) string, mustBeUnique bool) {
		twins, rivals := map[itemKey][]string{}, map[itemKey][]entry{}
		for _, e := range added {
			if !taken[itemKey{e.kind, e.name}] {
				like := itemKey{e.kind, likeness(e)}
				twins[like] = append(twins[like], e.name)
			}
		}
		for _, e := range removed {
			if renamed[itemKey{e.kind, e.name}] == "" && len(twins) > 0 {
				like := itemKey{e.kind, likeness(e)}
				rivals[like] = append(rivals[like], e)
			}
		}
		for like, olds := range rivals {
			if mustBeUnique && (len(olds) > 1 || len(twins[like]) > 1 || len(strings.Fields(like.name)) < fewestTellingWords) {
				continue
			}
			for i, name := range twins[like][:min(len(olds), len(twins[like]))] {
				renamed[itemKey{like.kind, olds[i].name}], taken[itemKey{like.kind, name}] = name, true
			}
		}
	}
	pairBy(func(e entry) string { return e.value.Canonical(e.kind.NameKey(), "title") }, false)
	pairBy(func(e entry) string { return e.untitled(strings.Clone) }, false)
	pairBy(func(e entry) string { return e.untitled(withoutNames) }, false)
	pairBy(func(e entry) string { return withoutNames(e.value.Get("description").Text()) }, true)
	return renamed
}

// fewestTellingWords is how long a description must be to tell an item by itself.
const fewestTellingWords = 3

// untitled spells the item without its name, and without the titles at any depth that SDKs make of it.
func (e entry) untitled(spell func(string) string) string {
	var write func(value *jsontree.Value) string
	write = func(value *jsontree.Value) string {
		var parts []string
		for _, member := range value.Members() {
			isName := value == e.value && (member.Key == e.kind.NameKey() || member.Key == "name")
			if !isName && (member.Key != "title" || !member.Value.IsString()) {
				parts = append(parts, string(jsontree.String(member.Key))+":"+write(member.Value))
			}
		}
		slices.Sort(parts)
		switch {
		case value.IsObject():
			return "{" + strings.Join(parts, ",") + "}"
		case value.IsString():
			return string(jsontree.String(spell(value.Text())))
		}
		return value.Canonical()
	}
	return write(e.value)
}
