package audit

import (
	"cmp"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
)

// Occurrence is one of the faults that a finding stands for, such as one of three tools that
// share a name. A finding that gains one, or in which one becomes more severe, has got worse.
type Occurrence struct {
	// Kind, Name and Pointer say where it is. Without a Kind, it is where its finding is.
	Kind    Kind   `json:"kind,omitempty"`
	Name    string `json:"name,omitempty"`
	Pointer string `json:"pointer,omitempty"`
	Digest  string `json:"digest,omitempty"`
	// Severity is that which the rule gives it, whatever the policy says.
	Severity Severity `json:"severity"`
}

// Faults gives the finding's occurrences, each with its place. Most findings are their own only one.
func (f Finding) Faults() []Occurrence {
	if f.Occurrences == nil {
		return []Occurrence{{f.Kind, f.Name, f.steadyPointer(), f.Digest, f.Severity}}
	}
	return lists.Map(f.Occurrences, func(o Occurrence) Occurrence {
		if o.Kind == "" {
			o.Kind, o.Name, o.Pointer = f.Kind, f.Name, f.steadyPointer()
		}
		return o
	})
}

// Listed is the finding's Occurrences, with the finding itself written out if it is the only one.
func (f Finding) Listed() []Occurrence {
	if f.Occurrences == nil {
		return []Occurrence{{Digest: f.Digest, Severity: f.Severity}}
	}
	return f.Occurrences
}

// fault is an occurrence together with what the comparison of head and base finds out about it.
type fault struct {
	Occurrence
	rule string
	// finding is the index of its finding.
	finding int
	// paired is set once the other side is known to have it too, and was is its severity on the base.
	paired bool
	was    Severity
}

func faultsOf(findings []Finding) []*fault {
	faults := make([]*fault, 0, len(findings))
	for i, finding := range findings {
		for _, occurrence := range finding.Faults() {
			faults = append(faults, &fault{Occurrence: occurrence, rule: finding.Rule, finding: i})
		}
	}
	return faults
}

// faultKey is what two faults have in common if they are the same.
type faultKey struct {
	rule string
	Occurrence
}

// at is the fault's key if it were at the pointer.
func (f *fault) at(pointer string) faultKey {
	return faultKey{f.rule, Occurrence{f.Kind, f.Name, pointer, f.Digest, ""}}
}

// pairInPlace pairs each fault of the head with one of the base that has the same identity. Those
// of equal severity go first, so that of two on one item the right one is found to be worse.
func pairInPlace(head, base []*fault) {
	withSeverity := func(f *fault) faultKey { return faultKey{f.rule, f.Occurrence} }
	for i, j := range lists.Pair(head, base, withSeverity, func(f *fault) faultKey { return f.at(f.Pointer) }) {
		head[i].paired, head[i].was, base[j].paired = true, base[j].Severity, true
	}
}

// markStatuses marks the head's findings that are no worse than on the base, and appends those that
// the base alone has as fixed, unless they went with what they were about.
func markStatuses(head, base []Finding, items itemDiff) []Finding {
	now, before := faultsOf(head), faultsOf(base)
	for _, old := range before {
		old.Name = cmp.Or(items.renamed[ItemKey{old.Kind, old.Name}], old.Name)
	}
	pairInPlace(now, before)
	pairMoved(now, before, items)

	type pairing struct{ known, grown, moreSevere bool }
	pairings := make([]pairing, len(head))
	for _, f := range now {
		s := &pairings[f.finding]
		s.known, s.grown = s.known || f.paired, s.grown || !f.paired
		s.moreSevere = s.moreSevere || f.paired && !f.was.AtLeast(f.Severity)
	}
	for i, s := range pairings {
		switch {
		case s.moreSevere:
			head[i].Message += " The base has a milder form of this."
		case s.known && s.grown:
			head[i].Message += " The base has this too, but this change adds to it."
		case s.known:
			head[i].Status = StatusExisting
		}
	}

	remains := make([]bool, len(base))
	for _, old := range before {
		remains[old.finding] = remains[old.finding] || old.paired
	}
	identities := lists.Set(head, func(f Finding) string { return f.Fingerprint("") })
	removed := removals{items, map[ItemKey]map[string]bool{}}
	for i, finding := range base {
		if !remains[i] && !identities[finding.Fingerprint("")] && !removed.cover(finding) {
			finding.Status, finding.Location, finding.Excerpt, finding.Fix = StatusFixed, nil, nil, nil
			head = append(head, finding)
		}
	}
	return head
}
