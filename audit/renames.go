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
func findRenames(added, removed []Item) map[ItemKey]string {
	names := map[string]bool{}
	for _, it := range slices.Concat(added, removed) {
		names[it.Name] = true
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
	renamed, taken := map[ItemKey]string{}, map[ItemKey]bool{}
	pairBy := func(signature func(Item) string, mustBeUnique bool) {
		candidates, unmatched := map[ItemKey][]string{}, map[ItemKey][]Item{}
		for _, it := range added {
			if !taken[it.ItemKey] {
				like := ItemKey{it.Kind, signature(it)}
				candidates[like] = append(candidates[like], it.Name)
			}
		}
		for _, it := range removed {
			if renamed[it.ItemKey] == "" && len(candidates) > 0 {
				like := ItemKey{it.Kind, signature(it)}
				unmatched[like] = append(unmatched[like], it)
			}
		}
		for like, olds := range unmatched {
			if mustBeUnique && (len(olds) > 1 || len(candidates[like]) > 1 || len(strings.Fields(like.Name)) < minDescriptionWords) {
				continue
			}
			for i, name := range candidates[like][:min(len(olds), len(candidates[like]))] {
				renamed[ItemKey{like.Kind, olds[i].Name}], taken[ItemKey{like.Kind, name}] = name, true
			}
		}
	}
	pairBy(func(it Item) string { return it.Value.Canonical(it.Kind.NameKey(), "title") }, false)
	pairBy(func(it Item) string { return it.untitled(strings.Clone) }, false)
	pairBy(func(it Item) string { return it.untitled(withoutNames) }, false)
	pairBy(func(it Item) string { return withoutNames(it.Value.Get("description").Text()) }, true)
	return renamed
}

// minDescriptionWords is how long a description must be to tell an item by itself.
const minDescriptionWords = 3

// untitled spells the item without its name, and without the titles at any depth that SDKs make of it.
func (it Item) untitled(spell func(string) string) string {
	var write func(value *jsontree.Value) string
	write = func(value *jsontree.Value) string {
		var parts []string
		for _, member := range value.Members() {
			isName := value == it.Value && (member.Key == it.Kind.NameKey() || member.Key == "name")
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
	return write(it.Value)
}
