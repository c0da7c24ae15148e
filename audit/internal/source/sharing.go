package source

import (
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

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
		f := s.request.Findings[i]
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
		if changesItsOwnPlace && d.unfixed[ruleAt{s.request.Findings[i].Rule, m.Span}] {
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
