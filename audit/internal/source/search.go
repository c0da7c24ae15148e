package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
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

func newLanguages(files *workspace.Workspace, anchors []string, listing match.Listing) []language {
	return []language{
		javascript.NewIndex(files, anchors, listing),
		python.NewIndex(files, anchors, listing),
		golang.NewIndex(files, anchors, listing),
	}
}

// searcher is the work of the child process.
type searcher struct {
	request   Request
	files     *workspace.Workspace
	languages []language
	matches   []match.Match
}

// search looks in ever less likely places, and opens none that it does not need.
func search(files *workspace.Workspace, request Request) reply {
	s := searcher{
		request:   request,
		files:     files,
		languages: newLanguages(files, request.Anchors, match.NewListing(request.Catalog)),
		matches:   make([]match.Match, len(request.Findings)),
	}
	written, built := s.serverFiles()

	s.findDeclarations(written)
	// A source that declares the item in an unknown idiom still beats the output built from it.
	inWritten := s.mentionsIn(written)
	s.takeMentions(inWritten, weightConstant)
	s.findDeclarations(built)
	s.takeMentions(inWritten, weightPassing)
	s.takeMentions(s.mentionsIn(built), weightPassing)
	s.searchElsewhere(inWritten)
	s.dropContestedChanges()

	limitHit := files.LimitHit()
	for _, l := range s.languages {
		limitHit = cmp.Or(limitHit, l.LimitHit())
	}
	return reply{Matches: s.matches, LimitHit: limitHit}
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

// unplaced lists the indexes of the findings that have no match yet.
func (s *searcher) unplaced() []int {
	var indexes []int
	for i, m := range s.matches {
		if !m.Found() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (s *searcher) findDeclarations(names []string) {
	for _, l := range s.languages {
		unplaced := s.unplaced()
		if len(unplaced) == 0 {
			return
		}
		l.Add(names)
		for _, i := range unplaced {
			s.matches[i] = l.Find(s.request.Findings[i])
		}
	}
}

func (s *searcher) mentionsIn(names []string) mentions {
	wanted := mentions{}
	for _, i := range s.unplaced() {
		if name := s.request.Findings[i].Name; name != "" {
			wanted[name] = &mention{}
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	for _, name := range names {
		if file, err := s.files.Read(name); err == nil {
			wanted.scan(file)
		}
	}
	return wanted
}

func (s *searcher) takeMentions(found mentions, atLeast weight) {
	for _, i := range s.unplaced() {
		if best := found[s.request.Findings[i].Name]; best != nil && best.weight >= atLeast && !best.tied {
			s.matches[i] = match.Match{Span: best.span, Precision: audit.PrecisionItem}
		}
	}
}

// searchElsewhere indexes the rest of Root, for two purposes. It may declare an item that the
// server's own code never mentions; since that could be another server's, the match is not exact
// and not edited. And it may hold other users of a declaration outside Dir that a fix changes.
func (s *searcher) searchElsewhere(inWritten mentions) {
	strays := slices.DeleteFunc(s.unplaced(), func(i int) bool {
		best := inWritten[s.request.Findings[i].Name]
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
