package source

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// languageOf names the language of a file by its usual extension.
func languageOf(name string) string {
	switch extension := path.Ext(name); {
	case workspace.IsTypeScript(name) || slices.Contains([]string{".mjs", ".cjs", ".jsx"}, extension):
		return ".js"
	case extension == ".kt":
		return ".java"
	default:
		return extension
	}
}

func parsedLanguage(name string) bool {
	return slices.Contains([]string{".js", ".py", ".go"}, languageOf(name))
}

// constructors match where a server is made, in the languages that are not parsed.
var constructors = map[string]*regexp.Regexp{
	".rs":    regexp.MustCompile(`\bfn get_info\b|\bInitializeResult \{`),
	".cs":    regexp.MustCompile(`\bAddMcpServer\b|\bMcpServer(Factory)?\.Create\b`),
	".java":  regexp.MustCompile(`\bMcpServer\s*\.a?sync\b|\bServer\(\s*(serverInfo = )?Implementation\b`),
	".rb":    regexp.MustCompile(`\b(MCP|FastMcp)::Server\.new\b`),
	".php":   regexp.MustCompile(`\bServer::(builder|make)\b|\bextends Server\b`),
	".swift": regexp.MustCompile(`\bServer\(\s*name:`),
}

// probes are findings on a few listed tools. Where they land shows which code is the server's,
// even if the real findings are all about the server as a whole.
func probes(listing match.Listing) []audit.Finding {
	const count = 8
	names := slices.Sorted(maps.Keys(listing.Items(audit.KindTool)))
	var findings []audit.Finding
	for _, name := range names[:min(count, len(names))] {
		findings = append(findings, audit.Finding{Kind: audit.KindTool, Name: name})
	}
	return findings
}

// homeLanguage is the one in which most items were placed, or else that of the first anchor
// that is code. It is empty if nothing tells.
func (s *searcher) homeLanguage() string {
	counts, home := map[string]int{}, ""
	for _, m := range s.matches {
		if language := languageOf(m.Span.File); workspace.IsCode(m.Span.File) {
			if counts[language]++; counts[language] > counts[home] {
				home = language
			}
		}
	}
	if i := slices.IndexFunc(s.request.Anchors, workspace.IsCode); home == "" && i >= 0 {
		return languageOf(s.request.Anchors[i])
	}
	return home
}

// placeServerFindings chooses among the constructors that the languages offered. A repository
// may also hold a client, a launcher or a second server in another language.
func (s *searcher) placeServerFindings(written []string) {
	home := s.homeLanguage()
	var byText *match.Match
	for i, f := range s.request.Findings {
		if f.Kind != audit.KindServer {
			continue
		}
		offers := s.serverOffers[i]
		at := slices.IndexFunc(offers, func(m match.Match) bool { return home == "" || languageOf(m.Span.File) == home })
		if printed := slices.IndexFunc(offers, func(m match.Match) bool { return m.Precision == audit.PrecisionExact }); printed >= 0 &&
			s.listing.Noise(f) != "" && (at < 0 || offers[at].Precision != audit.PrecisionExact) {
			at = printed // A launcher may be the one that prints.
		}
		if at >= 0 {
			s.matches[i] = offers[at]
			continue
		}
		if byText == nil {
			byText = new(s.constructorIn(s.nearestFirst(written), home))
		}
		s.matches[i] = *byText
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

// constructorIn finds a constructor by its text. It prefers a file that has the server's name.
func (s *searcher) constructorIn(names []string, home string) match.Match {
	var first match.Match
	for _, name := range names {
		pattern := constructors[languageOf(name)]
		if pattern == nil || home != "" && languageOf(name) != home {
			continue
		}
		file, err := s.files.Read(name)
		if err != nil {
			continue
		}
		for _, found := range pattern.FindAllStringIndex(file.Text, maxMarkers) {
			if inComment.MatchString(file.Text[max(0, found[0]-contextBytes):found[0]]) {
				continue
			}
			m := match.Match{Span: match.Span{File: name, Start: found[0], End: found[1]}, Precision: audit.PrecisionItem}
			if s.listing.ServerName != "" && strings.Contains(file.Text, `"`+s.listing.ServerName+`"`) {
				return m
			} else if !first.Found() {
				first = m
			}
			break
		}
	}
	return first
}
