package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// Edits widens splices to whole lines, in order of file and line. Identical splices count once,
// fixes that touch the same line share an edit, and fixes that contradict each other are left out.
func Edits(splices []Splice) []audit.Edit {
	splices = withoutConflicts(splices)
	slices.SortStableFunc(splices, func(a, b Splice) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.first, b.first))
	})
	var edits []audit.Edit
	for len(splices) > 0 {
		last, count := splices[0].last, 1
		for ; count < len(splices) && splices[count].File == splices[0].File && splices[count].first <= last; count++ {
			last = max(last, splices[count].last)
		}
		if edit := editOf(splices[0].file, splices[0].first, last, splices[:count]); edit.New != edit.Old {
			edits = append(edits, edit)
		}
		splices = splices[count:]
	}
	return edits
}

func editOf(file *workspace.File, first, last int, splices []Splice) audit.Edit {
	edit := audit.Edit{File: file.Path, StartLine: first, EndLine: last, Old: file.Lines(first, last)}
	slices.SortStableFunc(splices, byPosition)
	var (
		text     strings.Builder
		copied   = file.LineStart(first)
		previous *Splice
		applied  = map[target]bool{}
	)
	for _, splice := range splices {
		if !slices.Contains(edit.Fixes, splice.Fingerprint) {
			edit.Fixes = append(edit.Fixes, splice.Fingerprint)
		}
		if applied[splice.target()] {
			continue
		}
		applied[splice.target()] = true
		text.WriteString(file.Text[copied:splice.Start])
		if previous != nil && byPosition(*previous, splice) == 0 {
			text.WriteString(splice.Separator)
		}
		text.WriteString(splice.Text)
		copied, previous = splice.End, &splice
	}
	edit.New = text.String() + file.Text[copied:file.LineStart(last+1)]
	return edit
}

func byPosition(a, b Splice) int {
	return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), cmp.Compare(a.Order, b.Order))
}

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
