package pages

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
)

const (
	contextLines  = 2
	maxSourceLine = 200
	maxFilesShown = 50
)

// sourceLine is a line of an excerpt. Only the finding's own has more than Before.
type sourceLine struct {
	Number int `json:"Number"`
	audit.Excerpt
	IsCause bool `json:"IsCause"`
}

// sources reads each file once.
type sources struct {
	read  func(file string) []string
	lines map[string][]string
}

// around gives a finding's line, with its neighbours if the file can be shown.
func (s *sources) around(f audit.Finding) []sourceLine {
	if f.Excerpt == nil || f.Location == nil {
		return nil
	}
	lines, known := s.lines[f.Location.File]
	if !known && len(s.lines) < maxFilesShown {
		lines = s.read(f.Location.File)
		s.lines[f.Location.File] = lines
	}
	cause := sourceLine{Number: f.Location.Line, Excerpt: *f.Excerpt, IsCause: true}
	if cause.Number < 1 || cause.Number > len(lines) {
		return []sourceLine{cause}
	}
	first := max(1, cause.Number-contextLines)
	lines = lines[first-1 : min(len(lines), cause.Number+contextLines)]
	shared := sharedIndentation(lines)
	shown := make([]sourceLine, len(lines))
	for i, line := range lines {
		line = clip(line[min(shared, len(indentation(line))):], maxSourceLine)
		if first+i == cause.Number {
			shown[i] = cause
			shown[i].Before = indentation(line) + cause.Before
		} else {
			shown[i] = sourceLine{Number: first + i, Excerpt: audit.Excerpt{Before: name(line)}}
		}
	}
	return shown
}

func sharedIndentation(lines []string) int {
	shared := maxSourceLine
	for _, line := range lines {
		if strings.TrimSpace(line) != "" {
			shared = min(shared, len(indentation(line)))
		}
	}
	return shared
}

func indentation(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
