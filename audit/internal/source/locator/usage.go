package locator

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// Usage records the users of each piece of source: the tools that it may shape, or their
// declarations. A language fills one to answer Feeds. The zero value is empty.
type Usage[U comparable] struct {
	users map[match.Span][]U
	known map[use[U]]bool
}

type use[U comparable] struct {
	span match.Span
	user U
}

// Add notes users of a span.
func (u *Usage[U]) Add(span match.Span, users ...U) {
	if u.users == nil {
		u.users, u.known = map[match.Span][]U{}, map[use[U]]bool{}
	}
	for _, user := range users {
		if !u.known[use[U]{span, user}] {
			u.known[use[U]{span, user}], u.users[span] = true, append(u.users[span], user)
		}
	}
}

// Users lists each user of a span once.
func (u *Usage[U]) Users(span match.Span) []U { return u.users[span] }

// dropContestedChanges keeps a change to a declaration only if all that the declaration feeds ask
// for that same change. Words or hints that were chosen for one tool may be false of another.
func (s *searcher) dropContestedChanges() {
	type toolChange struct {
		tool   string
		change match.Change
	}
	type ruleAt struct {
		rule string
		span match.Span
	}
	// A fix that is dropped no longer backs the others.
	for dropped := true; dropped; {
		dropped = false
		asked, unfixed := map[toolChange]bool{}, map[ruleAt]bool{}
		for i, m := range s.matches {
			for _, change := range m.Changes {
				asked[toolChange{s.queries[i].Name, change}] = true
			}
			if len(m.Changes) == 0 && m.Precision == audit.PrecisionExact {
				unfixed[ruleAt{s.queries[i].Rule, m.Span}] = true
			}
		}
		for i, m := range s.matches {
			contested := func(change match.Change) bool {
				// One tool can use a schema for two parameters, and have words for only one of them.
				ownPlace := change.Declaration.File == m.Span.File && change.Declaration.Start == m.Span.Start
				return !change.Import && (ownPlace && unfixed[ruleAt{s.queries[i].Rule, m.Span}] ||
					slices.ContainsFunc(s.fedBy(change.Declaration), func(tool string) bool { return !asked[toolChange{tool, change}] }))
			}
			if slices.ContainsFunc(m.Changes, contested) {
				s.matches[i].Changes, dropped = nil, true
			}
		}
	}
}

func (s *searcher) fedBy(declaration match.Span) (tools []string) {
	for _, l := range s.languages {
		tools = append(tools, l.Feeds(declaration)...)
	}
	return tools
}
