package audit

import (
	"fmt"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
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
}

func diffItems(head, base []entry) itemDiff {
	added, removed := onlyIn(head, base), onlyIn(base, head)
	diff := itemDiff{changes: []Change{}, renamed: map[itemKey]string{}}

	addedByContent := map[string][]string{}
	for _, e := range added {
		addedByContent[e.content()] = append(addedByContent[e.content()], e.name)
	}
	isRename := map[itemKey]bool{}
	for _, e := range removed {
		change := Change{Kind: e.kind, Name: e.name, Breaking: true}
		if twins := addedByContent[e.content()]; len(twins) > 0 {
			addedByContent[e.content()] = twins[1:]
			diff.renamed[itemKey{e.kind, e.name}], isRename[itemKey{e.kind, twins[0]}] = twins[0], true
			change.Name, change.Pointer = twins[0], "/"+e.kind.NameKey()
			change.Message = fmt.Sprintf("The %s %s was renamed to %s.", e.kind, text.Quote(e.name), text.Quote(twins[0]))
		} else {
			change.Message = fmt.Sprintf("The %s %s was removed.", e.kind, text.Quote(e.name))
			if e.kind == KindTool {
				diff.lostTools = append(diff.lostTools, e.name)
			}
		}
		diff.changes = append(diff.changes, change)
	}
	for _, e := range added {
		if !isRename[itemKey{e.kind, e.name}] {
			diff.changes = append(diff.changes, Change{Kind: e.kind, Name: e.name,
				Message: fmt.Sprintf("The %s %s was added.", e.kind, text.Quote(e.name))})
		}
	}
	return diff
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

// content is the item apart from what it is called.
func (e entry) content() string {
	return string(e.kind) + e.value.Canonical(e.kind.NameKey(), "title")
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
