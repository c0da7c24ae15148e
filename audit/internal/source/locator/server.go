package locator

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/textsearch"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// probes are queries for a few listed tools. Where they land shows which code is the server's,
// even if the real findings are all about the server as a whole.
func probes(in Input) []Query {
	const count = 8
	names := in.Names(audit.KindTool)
	var queries []Query
	for _, name := range names[:min(count, len(names))] {
		queries = append(queries, Query{Key: Key{Kind: audit.KindTool, Name: name}})
	}
	return queries
}

// homeLanguage is the one in which most items were placed, or else that of the first anchor
// that is code. It is empty if nothing tells.
func (s *searcher) homeLanguage() string {
	counts, home := map[string]int{}, ""
	for _, m := range s.matches {
		if language := workspace.LanguageOf(m.Span.File); workspace.IsCode(m.Span.File) {
			if counts[language]++; counts[language] > counts[home] {
				home = language
			}
		}
	}
	if i := slices.IndexFunc(s.Anchors, workspace.IsCode); home == "" && i >= 0 {
		return workspace.LanguageOf(s.Anchors[i])
	}
	return home
}

// placeServerFindings chooses among the constructors that the languages offered. A repository
// may also hold a client, a launcher or a second server in another language.
func (s *searcher) placeServerFindings(written []string) {
	home := s.homeLanguage()
	byText := sync.OnceValue(func() match.Match {
		return textsearch.Constructor(s.Files, s.nearestFirst(written), home, s.ServerName())
	})
	for i, q := range s.queries {
		if q.Kind != audit.KindServer {
			continue
		}
		offers := s.serverOffers[i]
		at := slices.IndexFunc(offers, func(m match.Match) bool { return home == "" || workspace.LanguageOf(m.Span.File) == home })
		if printed := slices.IndexFunc(offers, func(m match.Match) bool { return m.Precision == audit.PrecisionExact }); printed >= 0 &&
			q.Printed != "" && (at < 0 || offers[at].Precision != audit.PrecisionExact) {
			at = printed // A launcher may be the one that prints.
		}
		if at >= 0 {
			s.matches[i] = offers[at]
		} else {
			s.matches[i] = byText()
		}
	}
}

// nearestFirst sorts files by how much of its path they share with a placed item.
func (s *searcher) nearestFirst(names []string) []string {
	i := slices.IndexFunc(s.matches, match.Match.Found)
	if i < 0 {
		return names
	}
	shared := func(name string) int {
		folder := path.Dir(s.matches[i].Span.File)
		for folder != "." && !strings.HasPrefix(name, folder+"/") {
			folder = path.Dir(folder)
		}
		return len(strings.TrimPrefix(folder, "."))
	}
	return slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return shared(b) - shared(a) })
}
