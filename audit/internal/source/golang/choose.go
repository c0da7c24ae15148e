package golang

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// maxViews bounds the declarations of one name that are compared with the listing.
const maxViews = 64

// candidate is a declaration under one of its names.
type candidate struct {
	*declaration
	name *value
}

// view is one way to see an item. A tool that passes through wrappers has a view in each layer.
type view struct {
	candidate
	listed *jsontree.Value
	// input is the item's input schema, if that was found.
	input cursor
	// score is the agreement with the listing. belonging is the nearness to the listed server's code.
	score, belonging int
	// sure is set if no other place has as good a claim to declare the item.
	sure bool
}

// nameAt is the name's literal, unless that lies in another file than the rest of the item.
func (c candidate) nameAt() site {
	if c.name.at.file == c.name.written().file && isLiteral(c.name) {
		return c.name.at
	}
	return c.name.written()
}

// views lists the views of the likeliest declaration of an item, best first.
func (x *Index) views(kind audit.Kind, name string) []*view {
	key := itemKey{kind, name}
	if _, done := x.latest.chosen[key]; !done {
		x.latest.chosen[key] = x.choose(kind, name)
	}
	return x.latest.chosen[key]
}

func (x *Index) choose(kind audit.Kind, name string) []*view {
	candidates, derived := x.candidates(kind, name)
	var views []*view
	for _, c := range candidates[:min(len(candidates), maxViews)] {
		v := &view{candidate: c, listed: x.listing.Items(kind)[name]}
		v.input = x.machine.schemaOf(v, "inputSchema")
		v.score = agreement(v.input.value, v.listed.Get("inputSchema")) + agreement(c.item.get(descriptionKeys...), v.listed.Get("description"))
		v.belonging = 2*x.belonging(c.nameAt()) + x.anchored(c.nameAt())
		views = append(views, v)
	}
	if len(views) == 0 {
		return nil
	}
	order := func(a, b *view) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(b.score, a.score), cmp.Compare(b.belonging, a.belonging))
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
		x.latest.derived[first.name.text] = append(x.latest.derived[first.name.text], name)
	}
	for _, v := range views {
		confirmed := covers(v.input.value, v.listed.Get("inputSchema")) || agreement(v.item.get(descriptionKeys...), v.listed.Get("description")) > 0
		v.sure = !contested && !v.run.cutShort() && (confirmed || !derived && v.rank > rankLoose)
	}
	return views
}

// anchored is 1 for a place in the package of an anchor, and otherwise 0.
func (x *Index) anchored(at site) int {
	if slices.ContainsFunc(x.anchors, func(anchor string) bool { return isSource(anchor) && path.Dir(anchor) == at.file.pkg.dir }) {
		return 1
	}
	return 0
}

// candidates lists the declarations of a name, likeliest first. If there is none, it lists those
// from whose name it may have been derived, and says so.
func (x *Index) candidates(kind audit.Kind, name string) (found []candidate, derived bool) {
	named := func(name string) []candidate {
		all := slices.DeleteFunc(slices.Clone(x.latest.byName[name]), func(c candidate) bool { return c.kind != kind })
		if slices.ContainsFunc(all, func(c candidate) bool { return !c.run.cutShort() }) {
			all = slices.DeleteFunc(all, func(c candidate) bool { return c.run.cutShort() })
		}
		slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(b.rank, a.rank) })
		return all
	}
	if found = named(name); len(found) > 0 {
		return found, false
	}
	longest := 0
	for _, declared := range slices.Sorted(maps.Keys(x.latest.byName)) {
		if shared := derivation(declared, name); shared > 0 && shared >= longest && x.machine.wanted[declared] == "" {
			if more := named(declared); len(more) > 0 && shared > longest {
				found, longest = more, shared
			} else {
				found = append(found, more...)
			}
		}
	}
	return found, true
}

// derivation counts the letters that a listed name takes from a declared one, by filling its gaps
// or adding a prefix. It is 0 if the one does not come from the other.
func derivation(declared, listed string) int {
	if strings.Contains(declared, gap) {
		return fit(declared, listed)
	}
	if prefix, ok := strings.CutSuffix(listed, declared); ok && prefix != "" && strings.ContainsAny(prefix[len(prefix)-1:], "_-./:") {
		return letters(declared)
	}
	return 0
}

// fit counts the letters of a pattern if filling its gaps can give text, and is otherwise 0.
func fit(pattern, text string) int {
	parts := strings.Split(pattern, gap)
	rest, ok := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		ok = ok && rest == ""
	}
	for i := 1; ok && i < len(parts); i++ {
		if i == len(parts)-1 {
			ok = strings.HasSuffix(rest, parts[i])
		} else {
			_, rest, ok = strings.Cut(rest, parts[i])
		}
	}
	if !ok {
		return 0
	}
	return letters(pattern)
}

func letters(text string) int {
	count := 0
	for _, r := range text {
		if unicode.IsLetter(r) {
			count++
		}
	}
	return count
}
