package source

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// target is what a splice sets. Splices with one target are either the same or in conflict.
type target struct {
	span match.Span
	slot string
}

func (s Splice) target() target { return target{s.Span, s.Slot} }

// withoutConflicts copies splices, leaving out the whole of each fix that contradicts another.
func withoutConflicts(splices []Splice) []Splice {
	sorted := slices.Clone(splices)
	slices.SortFunc(sorted, byPosition)
	sorted = slices.CompactFunc(sorted, func(a, b Splice) bool { return a.Change == b.Change })

	contested := map[target]bool{}
	for i, a := range sorted {
		for _, b := range sorted[i+1:] {
			if b.File != a.File || b.Start > a.End {
				break
			}
			if conflict(a, b) {
				contested[a.target()], contested[b.target()] = true, true
			}
		}
	}
	dropped := map[string]bool{}
	for _, splice := range splices {
		if contested[splice.target()] {
			dropped[splice.Fingerprint] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(splices), func(s Splice) bool { return dropped[s.Fingerprint] })
}

func conflict(a, b Splice) bool {
	if a.target() == b.target() {
		return a.Text != b.Text
	}
	return a.Start < b.End && b.Start < a.End
}
