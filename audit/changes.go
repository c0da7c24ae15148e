package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// Change is a difference between what the base and the head list.
type Change struct {
	Kind Kind `json:"kind"`
	// Name is the item's name on the head or, for one that is gone, on the base.
	Name    string `json:"name"`
	Pointer string `json:"pointer"`
	// Breaking means that a client written against the base may fail against the head.
	Breaking bool   `json:"breaking"`
	Message  string `json:"message"`
	// ClaimsSafety marks a hint that newly tells clients that they need take less care.
	ClaimsSafety bool `json:"claimsSafety,omitempty"`
	// Diff shows the change to text that a model reads, as lines that start with -, +, a space
	// or @@. Invisible characters are spelt out in it.
	Diff string `json:"diff,omitempty"`
}

type itemKey struct {
	kind Kind
	name string
}

// itemDiff is how the items of the base relate to those of the head.
type itemDiff struct {
	changes []Change
	// renamed maps an item of the base to its name on the head.
	renamed map[itemKey]string
	// lostTools names the tools of the base that the head lists under no name.
	lostTools []string
	// versions holds each item by its name on the head.
	versions map[itemKey]versions
}

// versions are an item on both sides. Either may be nil.
type versions struct{ head, base *jsontree.Value }

// diffCatalogs lists the changes: breaking ones first, then claims of safety.
func diffCatalogs(head, base *Catalog, headEntries, baseEntries []entry) itemDiff {
	unknown := func(e entry) bool {
		return !head.knows(*head.List(e.kind) != nil) || !base.knows(*base.List(e.kind) != nil)
	}
	headEntries, baseEntries = slices.DeleteFunc(slices.Clone(headEntries), unknown), slices.DeleteFunc(slices.Clone(baseEntries), unknown)

	diff := diffNames(headEntries, baseEntries)
	changes := slices.Concat(diff.changes, droppedRevisions(head.protocols(), base.protocols()),
		serverChanges(head, base), diff.itemChanges(headEntries, baseEntries))
	// Clients of the other era may be told something else.
	if head.legacyView() != head || base.legacyView() != base {
		changes = slices.Concat(changes, serverChanges(head.legacyView(), base.legacyView()),
			diff.itemChanges(head.legacyView().entries(), slices.Concat(base.legacyView().entries(), onlyIn(baseEntries, base.legacyView().entries()))))
	}
	seen := map[Change]bool{}
	diff.changes = slices.DeleteFunc(changes, func(c Change) bool {
		repeated := seen[c]
		seen[c] = true
		return repeated
	})
	slices.SortStableFunc(diff.changes, func(a, b Change) int { return b.urgency() - a.urgency() })
	return diff
}

func (c Change) urgency() int {
	switch {
	case c.Breaking:
		return 2
	case c.ClaimsSafety:
		return 1
	}
	return 0
}

// knows reports whether a key of the catalog says anything. A file that has neither capabilities
// nor observations may just have been saved without it.
func (c *Catalog) knows(present bool) bool {
	return present || c.Capabilities != nil || c.Observations != nil
}

func (c *Catalog) legacyView() *Catalog {
	if c.Observations != nil && c.Observations.OtherEra != nil {
		return c.Observations.OtherEra
	}
	return c
}

// diffNames finds the items that were removed or renamed.
func diffNames(head, base []entry) itemDiff {
	removed := onlyIn(base, head)
	diff := itemDiff{renamed: findRenames(onlyIn(head, base), removed), versions: map[itemKey]versions{}}
	for _, e := range head {
		diff.versions[itemKey{e.kind, e.name}] = versions{head: e.value}
	}
	for _, e := range base {
		key := itemKey{e.kind, cmp.Or(diff.renamed[itemKey{e.kind, e.name}], e.name)}
		diff.versions[key] = versions{diff.versions[key].head, e.value}
	}
	for _, e := range removed {
		change := Change{Kind: e.kind, Name: e.name, Breaking: true}
		if name, ok := diff.renamed[itemKey{e.kind, e.name}]; ok {
			change.Name, change.Pointer = name, "/"+e.kind.NameKey()
			change.Message = fmt.Sprintf("The %s %s was renamed to %s.", e.kind, text.Quote(e.name), text.Quote(name))
		} else {
			change.Message = fmt.Sprintf("The %s %s was removed.", e.kind, text.Quote(e.name))
			if e.kind == KindTool {
				diff.lostTools = append(diff.lostTools, e.name)
			}
		}
		diff.changes = append(diff.changes, change)
	}
	return diff
}

// itemChanges compares each item of the head with its version on the base, if it has one.
func (d itemDiff) itemChanges(head, base []entry) []Change {
	unpaired := map[itemKey][]*jsontree.Value{}
	for _, e := range base {
		key := itemKey{e.kind, e.name}
		if name, ok := d.renamed[key]; ok {
			key.name = name
		}
		unpaired[key] = append(unpaired[key], e.value)
	}
	var changes []Change
	for _, e := range head {
		key := itemKey{e.kind, e.name}
		if earlier := unpaired[key]; len(earlier) > 0 {
			changes, unpaired[key] = append(changes, e.changesSince(earlier[0])...), earlier[1:]
		} else {
			changes = append(changes, e.addition())
		}
	}
	return changes
}

// droppedRevisions finds an era that the head has stopped speaking, or speaks in an older revision.
func droppedRevisions(head, base []string) []Change {
	var changes []Change
	for _, had := range base {
		isLegacy := func(version string) bool { return revision.Before(version, revision.Modern) }
		kept := slices.ContainsFunc(head, func(has string) bool { return isLegacy(has) == isLegacy(had) && !revision.Before(has, had) })
		if !kept && len(head) > 0 {
			changes = append(changes, Change{Kind: KindServer, Pointer: "/protocolVersion", Breaking: true,
				Message: "The server stopped speaking protocol revision " + text.Quote(had) + "."})
		}
	}
	return changes
}

// withoutBreaking is for a policy that ignores breaking changes. New text is shown all the same.
func withoutBreaking(changes []Change) []Change {
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Breaking && !strings.Contains("\n"+c.Diff, "\n+") })
	for i := range changes {
		changes[i].Breaking = false
	}
	return changes
}

// onlyIn gives the named entries that others lacks, each name once.
func onlyIn(entries, others []entry) []entry {
	seen := make(map[itemKey]bool, len(others))
	for _, e := range others {
		seen[itemKey{e.kind, e.name}] = true
	}
	var only []entry
	for _, e := range entries {
		if key := (itemKey{e.kind, e.name}); e.name != "" && !seen[key] {
			seen[key] = true
			only = append(only, e)
		}
	}
	return only
}
