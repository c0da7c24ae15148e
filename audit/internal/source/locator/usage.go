package locator

import (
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
	// A fix that is dropped no longer backs the others.
	for dropped := true; dropped; {
		dropped = false
		demand := s.demand()
		for i, m := range s.matches {
			if len(m.Changes) > 0 && !s.unanimous(i, demand) {
				s.matches[i].Changes, dropped = nil, true
			}
		}
	}
}

type toolChange struct {
	tool   string
	change match.Change
}

type ruleAt struct {
	rule string
	span match.Span
}

// demand is what the findings ask for.
type demand struct {
	asked map[toolChange]bool
	// unfixed holds the declarations where a rule has a finding with no change. One tool can use
	// a schema for two parameters, and have words for only one of them.
	unfixed map[ruleAt]bool
}

func (s *searcher) demand() demand {
	d := demand{asked: map[toolChange]bool{}, unfixed: map[ruleAt]bool{}}
	for i, m := range s.matches {
		f := s.queries[i]
		for _, change := range m.Changes {
			d.asked[toolChange{f.Name, change}] = true
		}
		if len(m.Changes) == 0 && m.Precision == audit.PrecisionExact {
			d.unfixed[ruleAt{f.Rule, m.Span}] = true
		}
	}
	return d
}

func (s *searcher) unanimous(i int, d demand) bool {
	m := s.matches[i]
	for _, change := range m.Changes {
		if change.Import {
			continue
		}
		changesItsOwnPlace := change.Declaration.File == m.Span.File && change.Declaration.Start == m.Span.Start
		if changesItsOwnPlace && d.unfixed[ruleAt{s.queries[i].Rule, m.Span}] {
			return false
		}
		for _, l := range s.languages {
			for _, tool := range l.Feeds(change.Declaration) {
				if !d.asked[toolChange{tool, change}] {
					return false
				}
			}
		}
	}
	return true
}
