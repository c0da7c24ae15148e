package golang

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// maxViews bounds the declarations of one name that are compared with the listing.
const maxViews = 64

// view is a declaration under one of its names. A tool that passes through wrappers has a view in each layer.
type view struct {
	*declaration
	name   *value
	listed *jsontree.Value
	// input is the item's input schema, if that was found.
	input cursor
	// score is the similarity with the listing. serverAffinity is the nearness to the listed server's code.
	score, serverAffinity int
	// sure is set if no other place has as good a claim to declare the item.
	sure bool
}

// nameAt is where the item is given its name, which is not where a constant or a table spells it.
func (v *view) nameAt() site { return v.name.written() }

func (v *view) descriptionSimilarity() int {
	return similarity(v.item.get(descriptionKeys...), v.listed.Get("description"))
}

// views lists the views of the likeliest declaration of an item, best first.
func (x *Index) views(kind audit.Kind, name string) []*view {
	return x.latest.chosen.Get(locator.Key{Kind: kind, Name: name}, func() []*view { return x.choose(kind, name) })
}

func (x *Index) choose(kind audit.Kind, name string) []*view {
	candidates, derived := x.candidates(kind, name)
	var views []*view
	for _, v := range candidates[:min(len(candidates), maxViews)] {
		v.listed = x.Listed(kind, name)
		v.input = x.machine.schemaOf(&v, "inputSchema")
		v.score = similarity(v.input.value, v.listed.Get("inputSchema")) + v.descriptionSimilarity()
		v.serverAffinity = 2*x.serverAffinity(v.nameAt()) + x.anchored(v.nameAt())
		views = append(views, &v)
	}
	if len(views) == 0 {
		return nil
	}
	order := func(a, b *view) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(b.score, a.score), cmp.Compare(b.serverAffinity, a.serverAffinity))
	}
	slices.SortStableFunc(views, func(a, b *view) int {
		return cmp.Or(order(a, b), cmp.Compare(b.input.certainty(), a.input.certainty()))
	})
	first := views[0]
	contested := slices.ContainsFunc(views, func(v *view) bool {
		return order(v, first) == 0 && (v.name.written() != first.name.written() || v.rank == rankSDK && v.item.at != first.item.at)
	})
	views = slices.DeleteFunc(views, func(v *view) bool { return v.name.written() != first.name.written() })
	if derived && kind == audit.KindTool {
		x.derived[first.name.text] = append(x.derived[first.name.text], name)
	}
	for _, v := range views {
		confirmed := overlap(v.input.value, v.listed.Get("inputSchema")).Covers() || v.descriptionSimilarity() > 0
		v.sure = !contested && !v.run.cutShort() && (confirmed || !derived && v.rank > rankLoose)
	}
	return views
}

// anchored is 1 for a place in the package of an anchor, and otherwise 0.
func (x *Index) anchored(at site) int {
	return locator.Count(slices.ContainsFunc(x.Anchors, func(anchor string) bool { return isSource(anchor) && path.Dir(anchor) == at.file.pkg.dir }))
}

// candidates lists the declarations of a name, likeliest first. If there is none, it lists those
// from whose name it may have been derived, and says so.
func (x *Index) candidates(kind audit.Kind, name string) (found []view, derived bool) {
	named := func(name string) []view {
		all := slices.DeleteFunc(slices.Clone(x.latest.byName[name]), func(v view) bool { return v.kind != kind })
		all = locator.Prefer(all, func(v view) bool { return !v.run.cutShort() })
		slices.SortStableFunc(all, func(a, b view) int { return cmp.Compare(b.rank, a.rank) })
		return all
	}
	if found = named(name); len(found) > 0 {
		return found, false
	}
	for _, declared := range slices.Sorted(maps.Keys(x.latest.byName)) {
		if derivation(declared, name) > 0 && x.machine.wanted[declared] == "" {
			found = append(found, named(declared)...)
		}
	}
	return locator.Best(found, func(v view) int { return derivation(v.name.text, name) }), true
}

// derivation counts the letters that a listed name takes from a declared one, by filling its holes
// or adding a prefix. It is 0 if the one does not come from the other.
func derivation(declared, listed string) int {
	if pattern := match.Pattern(declared); !pattern.Whole() {
		return fit(pattern, listed)
	}
	if prefix, ok := strings.CutSuffix(listed, declared); ok && prefix != "" && strings.ContainsAny(prefix[len(prefix)-1:], "_-./:") {
		return letters(declared)
	}
	return 0
}

// fit counts the letters of a pattern if filling its holes can give text, and is otherwise 0.
func fit(pattern match.Pattern, text string) int {
	return letters(string(pattern)) * locator.Count(pattern.Matches(text))
}

func letters(text string) int {
	count := 0
	for _, r := range text {
		count += locator.Count(unicode.IsLetter(r))
	}
	return count
}

// maxCompared bounds the values that one comparison with the listing visits.
const maxCompared = 5000

// similarity grows with what a value has in common with what the server listed. Only its order
// among rivals means anything, so a listing from a slightly different version does no harm.
func similarity(v *value, listed *jsontree.Value) int {
	budget := maxCompared
	return compare(v, listed, &budget)
}

func compare(v *value, listed *jsontree.Value, budget *int) int {
	const sameText = 3
	if *budget--; v == nil || listed == nil || *budget < 0 {
		return 0
	}
	score := 0
	switch v = decoded(v); v.kind {
	case kindText:
		if v.text == listed.Text() {
			return sameText
		}
	case kindBool:
		if v.is(listed.IsTrue()) {
			return 1
		}
	case kindCall, kindChoice:
		// A translation helper has the text among its arguments.
		for _, item := range v.items {
			score = max(score, compare(item, listed, budget))
		}
	case kindList:
		for i, item := range v.items {
			score += compare(item, listed.Step(strconv.Itoa(i)), budget)
		}
	case kindObject:
		for _, key := range v.keys() {
			if inner := listed.Get(key); inner != nil {
				score += 1 + compare(v.get(key), inner, budget)
			} else if v.entry(key).key.exists() && v.get(key).kind == kindObject {
				score--
			}
		}
	default:
	}
	return score
}

// concrete settles a choice by the listing, and decodes JSON. It reports whether that is sure.
func concrete(v *value, listed *jsontree.Value) (*value, bool) {
	// An empty struct is what a function returns beside an error.
	rivals := slices.DeleteFunc(slices.Clone(v.alternatives()), func(rival *value) bool { return rival.obj != nil && len(rival.keys()) == 0 })
	if len(rivals) == 0 {
		return v.alternatives()[0], true
	}
	winner, alone := locator.First(rivals, func(rival *value) int {
		if rival.obj == nil && rival.kind != kindText {
			return -maxCompared
		}
		return similarity(rival, listed)
	})
	return decoded(winner), alone
}

// overlap compares the properties of a schema with the listed ones.
func overlap(schema *value, listed *jsontree.Value) locator.Overlap {
	return locator.OverlapOf(schema.get("properties").keys(), locator.Parameters(listed))
}
