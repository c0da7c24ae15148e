package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/golang"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/javascript"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/python"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
)

// A language finds declarations in the files that are its own, and ignores the others.
type language interface {
	// Add indexes more files.
	Add(names []string)
	// Find places a finding among the files that were added last.
	Find(audit.Finding) match.Match
	// Feeds names the tools, in any file added so far, that a declaration may shape.
	Feeds(declaration match.Span) []string
	// LimitHit describes a limit that kept a file from being parsed, if one did.
	LimitHit() string
}

func newLanguages(files *workspace.Workspace, anchors []string, listing match.Listing, unsealed error) []language {
	if unsealed != nil {
		return []language{&unparsed{cause: unsealed}, golang.NewIndex(files, anchors, listing)}
	}
	return []language{
		javascript.NewIndex(files, anchors, listing),
		python.NewIndex(files, anchors, listing),
		golang.NewIndex(files, anchors, listing),
	}
}

// unparsed takes the place of the languages whose parsers are C, which run only in a sealed process.
type unparsed struct {
	cause  error
	missed bool
}

func (u *unparsed) Add(names []string) {
	u.missed = u.missed || slices.ContainsFunc(names, func(name string) bool { return languageOf(name) == ".js" || languageOf(name) == ".py" })
}

func (*unparsed) Find(audit.Finding) match.Match { return match.Match{} }

func (*unparsed) Feeds(match.Span) []string { return nil }

func (u *unparsed) LimitHit() string {
	if !u.missed {
		return ""
	}
	return fmt.Sprintf("JavaScript and Python are parsed only in a confined process, and this host cannot confine one (%v)", u.cause)
}

// searcher is the work of the child process.
type searcher struct {
	request   Request
	files     *workspace.Workspace
	listing   match.Listing
	languages []language
	matches   []match.Match
	// serverOffers holds, by the index of a finding about the server, each language's match.
	serverOffers map[int][]match.Match
}

// search looks in ever less likely places, and opens none that it does not need.
func search(files *workspace.Workspace, request Request, unsealed error) reply {
	listing, asked := match.NewListing(request.Catalog), len(request.Findings)
	request.Findings = slices.Concat(request.Findings, probes(listing))
	s := searcher{
		request:      request,
		listing:      listing,
		serverOffers: map[int][]match.Match{},
		files:        files,
		languages:    newLanguages(files, request.Anchors, listing, unsealed),
		matches:      make([]match.Match, len(request.Findings)),
	}
	written, built := s.serverFiles()

	s.findDeclarations(written)
	// A source that declares the item in an unknown idiom still beats the output built from it.
	inWritten := s.mentionsIn(written)
	s.takeMentions(inWritten, weightConstant)
	s.findDeclarations(built)
	if slices.ContainsFunc(s.unplaced(), func(i int) bool { return request.Findings[i].Name != "" }) {
		s.takeMentions(s.mentionsIn(s.files.Data(request.Dir)), weightDeclaration)
	}
	s.takeMentions(inWritten, weightPassing)
	s.takeMentions(s.mentionsIn(built), weightPassing)
	s.searchElsewhere(inWritten)
	s.placeServerFindings(written)
	s.dropContestedChanges()

	limitHit := files.LimitHit()
	for _, l := range s.languages {
		limitHit = cmp.Or(limitHit, l.LimitHit())
	}
	return reply{Matches: s.matches[:asked], LimitHit: limitHit}
}

// serverFiles lists the server's code. An anchor counts even in a folder that is otherwise skipped.
func (s *searcher) serverFiles() (written, built []string) {
	written, built = s.files.Sources(s.request.Dir, "")
	for _, name := range s.request.Anchors {
		switch {
		case !workspace.IsCode(name) || workspace.IsDependency(name) || slices.Contains(written, name) || slices.Contains(built, name):
		case workspace.IsBuildOutput(name):
			built = append(built, name)
		default:
			written = append(written, name)
		}
	}
	return written, built
}

// unplaced lists the indexes of the findings that have no match yet, and no offer of one.
func (s *searcher) unplaced() []int {
	var indexes []int
	for i, m := range s.matches {
		if !m.Found() && len(s.serverOffers[i]) == 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// findDeclarations asks each language. Where several declare an item, it takes the one that
// declares the most, and then the one that an anchor is written in.
func (s *searcher) findDeclarations(names []string) {
	unplaced := s.unplaced()
	if len(unplaced) == 0 {
		return
	}
	strongest := map[int]int{}
	for _, l := range s.languages {
		l.Add(names)
		found := map[int]match.Match{}
		for _, i := range unplaced {
			switch m := s.find(l, s.request.Findings[i]); {
			case !m.Found():
			case s.request.Findings[i].Kind == audit.KindServer:
				s.serverOffers[i] = append(s.serverOffers[i], m)
			default:
				found[i] = m
			}
		}
		for i, m := range found {
			strength := 2 * len(found)
			if slices.ContainsFunc(s.request.Anchors, func(anchor string) bool { return languageOf(anchor) == languageOf(m.Span.File) }) {
				strength++
			}
			switch {
			case strength > strongest[i]:
				s.matches[i], strongest[i] = m, strength
			case strength == strongest[i]:
				// Nothing says which of two ports of a server ran.
				s.matches[i].Precision, s.matches[i].Changes = audit.PrecisionItem, nil
			}
		}
	}
}

// find puts a finding about a key that was not listed on the line that names its item. If the
// source has such a key all the same, it is not what the server ran with.
func (s *searcher) find(l language, f audit.Finding) match.Match {
	m := l.Find(f)
	item, keys := s.listing.Items(f.Kind)[f.Name], jsontree.Keys(f.Pointer)
	if m.Precision == audit.PrecisionExact && item != nil && len(keys) > 0 && item.Get(keys[0]) == nil {
		if named := l.Find(audit.Finding{Kind: f.Kind, Name: f.Name}); named.Found() {
			m.Span, m.Precision = named.Span, named.Precision
		}
	}
	return m
}

func (s *searcher) mentionsIn(names []string) *mentions {
	wanted := newMentions()
	for _, i := range s.unplaced() {
		if f := s.request.Findings[i]; f.Name != "" {
			wanted.want(f.Name, s.listing.Items(f.Kind)[f.Name].Get("description").Text())
		}
	}
	if len(wanted.byName) == 0 {
		return wanted
	}
	for _, name := range names {
		if file, err := s.files.Read(name); err == nil {
			wanted.scan(file)
		}
	}
	return wanted
}

func (s *searcher) takeMentions(found *mentions, atLeast weight) {
	for _, i := range s.unplaced() {
		f := s.request.Findings[i]
		if best := found.byName[f.Name]; best != nil && best.weight >= atLeast && !best.tied {
			s.matches[i] = match.Match{Span: found.place(f, best), Precision: audit.PrecisionItem}
		}
	}
}

// searchElsewhere indexes the rest of Root, for two purposes. It may declare an item that the
// server's own code never mentions; since that could be another server's, the match is not exact
// and not edited. And it may hold other users of a declaration outside Dir that a fix changes.
func (s *searcher) searchElsewhere(inWritten *mentions) {
	strays := slices.DeleteFunc(s.unplaced(), func(i int) bool {
		best := inWritten.byName[s.request.Findings[i].Name]
		return best == nil || best.weight != weightNone
	})
	changesOutside := slices.ContainsFunc(s.matches, func(m match.Match) bool {
		return len(m.Changes) > 0 && !strings.HasPrefix(m.Changes[0].File, s.request.Dir+"/")
	})
	if s.request.Dir == "." || len(strays) == 0 && !changesOutside {
		return
	}
	written, _ := s.files.Sources(".", s.request.Dir)
	for _, l := range s.languages {
		l.Add(written)
		for _, i := range strays {
			f := s.request.Findings[i]
			if m := l.Find(audit.Finding{Kind: f.Kind, Name: f.Name}); m.Found() {
				s.matches[i] = m
			}
		}
	}
}
