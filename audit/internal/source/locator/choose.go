package locator

import (
	"cmp"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// Best keeps the rivals that share the highest score, in their order.
func Best[T any, S cmp.Ordered](rivals []T, score func(T) S) (best []T) {
	if len(rivals) < 2 {
		return rivals
	}
	var highest S
	for _, rival := range rivals {
		if s := score(rival); best == nil || s > highest {
			best, highest = []T{rival}, s
		} else if s == highest {
			best = append(best, rival)
		}
	}
	return best
}

// First gives the first of the best rivals, if there are any, and whether it is the only one.
func First[T any](rivals []T, score func(T) int) (winner T, alone bool) {
	if best := Best(rivals, score); len(best) > 0 {
		return best[0], len(best) == 1
	}
	return winner, false
}

// Prefer keeps the good rivals, or all if none is good.
func Prefer[T any](rivals []T, good func(T) bool) []T {
	return Best(rivals, func(rival T) int { return Count(good(rival)) })
}

// Count is 1 for true and 0 for false, for use in scores.
func Count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// Parameters is the set of parameter names of a listed tool, prompt or schema.
func Parameters(listed *jsontree.Value) map[string]bool {
	names := map[string]bool{}
	for _, property := range cmp.Or(listed.Get("inputSchema"), listed).Get("properties").Members() {
		names[property.Key] = true
	}
	for _, argument := range listed.Get("arguments").Items() {
		names[argument.Get("name").Text()] = true
	}
	return names
}

// Overlap counts the parameter names in a source, in the listing, and in both.
type Overlap struct{ Written, Listed, Shared int }

// OverlapOf compares distinct written names with the listed ones.
func OverlapOf(written []string, listed map[string]bool) Overlap {
	o := Overlap{Written: len(written), Listed: len(listed)}
	for _, name := range written {
		o.Shared += Count(listed[name])
	}
	return o
}

// Covers reports whether the source has each of the listed names, of which there must be some.
func (o Overlap) Covers() bool { return o.Shared > 0 && o.Shared == o.Listed }

// Same reports whether the source has the listed names and no others.
func (o Overlap) Same() bool { return o.Covers() && o.Shared == o.Written }

// Union counts the names on either side. It is at least 1, so that Shared can be divided by it.
func (o Overlap) Union() int { return max(1, o.Written+o.Listed-o.Shared) }

// Share is the part of the names on either side that both sides have, and 0 if there are none.
func (o Overlap) Share() float64 {
	return float64(o.Shared) / float64(o.Union())
}

// Signs is what speaks for a declaration being that of a listed item.
type Signs struct {
	Overlap
	// Named is set if it has the listed name, rather than one that the name may be made from, and Described if it has the listed description.
	Named, Described bool
	// Structured is set if it holds the name with other parts of an item, and Registered if an SDK is handed them too.
	Structured, Registered bool
}

// Score orders the rival declarations of one item.
func (s Signs) Score() float64 {
	return 4*s.Share() + float64(5*Count(s.Named)+4*Count(s.Described)+4*Count(s.Structured)+2*Count(s.Registered))
}
