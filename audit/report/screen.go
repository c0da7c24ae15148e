package report

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/mcp-referee/mcp-referee/audit/text"
)

// style is the parameter of a terminal's "select graphic rendition" sequence.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	blue   style = "34"
	cyan   style = "36"
)

// screen is a text report while it is written.
type screen struct {
	Text
	view View
	out  strings.Builder
}

func (s *screen) printf(format string, args ...any) { fmt.Fprintf(&s.out, format, args...) }

func (s *screen) styled(how style, content string) string {
	if !s.Color || content == "" {
		return content
	}
	return "\x1b[" + string(how) + "m" + content + "\x1b[0m"
}

func (s *screen) paragraph(sentence string) {
	s.sentence("", sentence)
	s.printf("\n")
}

// sentence writes a line, or as many as the width needs.
func (s *screen) sentence(indent, sentence string) { s.hanging(indent, indent, sentence) }

// hanging is sentence with another indent for the first line.
func (s *screen) hanging(first, indent, sentence string) {
	const narrowest = 40
	room, used := max(s.Width-len(indent), narrowest), 0
	s.out.WriteString(first)
	for i, word := range strings.Split(text.Line(sentence), " ") {
		if i > 0 && s.Width > 0 && used+1+columns(word) > room {
			s.out.WriteString("\n" + indent)
			used = 0
		} else if i > 0 {
			s.out.WriteByte(' ')
			used++
		}
		s.out.WriteString(word)
		used += columns(word)
	}
	s.out.WriteByte('\n')
}

func (s *screen) diff(indent, diff string) {
	for line := range strings.Lines(text.Block(diff)) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "+"):
			line = s.styled(green, line)
		case strings.HasPrefix(line, "-"):
			line = s.styled(red, line)
		case strings.HasPrefix(line, "@@"):
			line = s.styled(cyan, line)
		}
		s.printf("%s%s\n", indent, line)
	}
}

// columns is the room that a terminal gives to text.
func columns(content string) int {
	total := 0
	for _, r := range content {
		if r <= unicode.MaxASCII {
			total++
		} else if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			total += 2
		} else if !unicode.Is(unicode.Mn, r) {
			total++
		}
	}
	return total
}
