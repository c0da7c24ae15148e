package contract

import (
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
)

// Proposal is a contract for one destructive tool, in two parts.
type Proposal struct {
	// Kept has the terms that the tool meets today, and Unmet those that it does not.
	Kept, Unmet audit.Contract
}

// Propose drafts a contract for each tool that says it is destructive, and each of the suspects.
func Propose(catalog *audit.MaskedCatalog, suspects map[string]bool) []Proposal {
	var names []string
	versions := map[string][]*tool{}
	for _, t := range toolsOf(catalog) {
		versions[t.name] = append(versions[t.name], t)
		destroys := suspects[t.name] || t.states(hint{destructiveHint, true}) && !t.states(hint{readOnlyHint, true})
		// Such a name would be read as a pattern.
		if destroys && !strings.ContainsAny(t.name, "*?") {
			names = append(names, t.name)
		}
	}
	slices.Sort(names)
	return lists.Map(slices.Compact(names), func(name string) Proposal { return propose(versions[name]) })
}

func propose(versions []*tool) Proposal {
	p := Proposal{Kept: audit.Contract{Tools: versions[0].name}}
	partFor := func(wanted terms) *audit.Contract {
		if slices.ContainsFunc(versions, func(t *tool) bool { return len(wanted.breaches(t)) > 0 }) {
			return &p.Unmet
		}
		return &p.Kept
	}
	partFor(terms{explicit: true}).ExplicitAnnotations = true
	partFor(terms{closed: true}).ClosedSchema = true
	hints := partFor(terms{hints: []hint{{readOnlyHint, false}, {destructiveHint, true}}})
	hints.Annotations = map[string]bool{readOnlyHint: false, destructiveHint: true}
	const mostFields = 50
	required := versions[0].value.Get("inputSchema", "required").Items()
	for _, name := range required[:min(len(required), mostFields)] {
		if name.HasText() && partFor(terms{required: []string{name.Text()}}) == &p.Kept {
			p.Kept.Requires = lists.Distinct(append(p.Kept.Requires, name.Text()))
		}
	}
	return p
}
