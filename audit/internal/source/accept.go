package source

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/workspace"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// maxColumn is where columns stop being useful, and counting them for each finding gets costly.
const maxColumn = 10_000

var errBadAnswer = errors.New("gave an answer that does not fit the files")

// accept checks the child's matches against the files, and turns them into locations and splices.
func (r *Result) accept(files *workspace.Workspace, request Request, matches []match.Match) error {
	if len(matches) != len(request.Findings) {
		return errBadAnswer
	}
	for i, m := range matches {
		if !m.Found() {
			continue
		}
		file, err := fileOf(files, m.Span)
		if err != nil {
			return err
		}
		finding := request.Findings[i]
		if m.Precision != audit.PrecisionExact && m.Precision != audit.PrecisionItem || finding.Fix == nil && len(m.Changes) > 0 {
			return errBadAnswer
		}
		r.Locations[i], r.Excerpts[i] = locationOf(file, m), excerptOf(file, m.Span)
		r.Comments[i], r.Remarks[i] = m.Comment, m.Comment != "" && isRemark(file, m)
		splices, err := splicesOf(files, m.Changes, finding.Fingerprint(request.Server))
		if err != nil {
			return err
		}
		r.Splices = append(r.Splices, splices...)
	}
	// The caller may filter out one side of a conflict, and the other would still be wrong.
	r.Splices = withoutConflicts(r.Splices)
	return nil
}

func fileOf(files *workspace.Workspace, span match.Span) (*workspace.File, error) {
	file, err := files.Read(span.File)
	if err != nil || span.Start < 0 || span.End < span.Start || span.End > len(file.Text) {
		return nil, errBadAnswer
	}
	return file, nil
}

func locationOf(file *workspace.File, m match.Match) *audit.Location {
	location := &audit.Location{File: file.Path, Line: file.LineOf(m.Span.Start), Precision: m.Precision}
	before, after := file.LineAround(m.Span.Start)
	if spanned := after[:min(len(after), m.Span.End-m.Span.Start)]; len(before)+len(spanned) < maxColumn {
		location.Column = 1 + utf16Length(strings.TrimPrefix(before, "\ufeff"))
		location.EndColumn = location.Column + utf16Length(spanned)
	}
	return location
}

// isRemark tells a plain comment from a doc comment by what stands before its first words.
func isRemark(file *workspace.File, m match.Match) bool {
	const reach, firstBytes = 4 << 10, 16
	from := max(0, m.Span.Start-reach)
	at := strings.Index(file.Text[from:min(len(file.Text), m.Span.End+reach)], m.Comment[:min(len(m.Comment), firstBytes)])
	if at < 0 {
		return true
	}
	before, _ := file.LineAround(from + at)
	if strings.HasSuffix(file.Path, ".go") {
		return !strings.HasPrefix(strings.TrimSpace(before), "//")
	}
	return strings.Contains(before, "//") || strings.Contains(before, "#") || strings.Contains(before, "/* ")
}

func excerptOf(file *workspace.File, span match.Span) *audit.Excerpt {
	const shownBefore, shownMarked, shownAfter = 50, 80, 70
	before, rest := file.LineAround(span.Start)
	if len(before)+len(rest) > maxColumn {
		return nil
	}
	before, rest = strings.TrimLeft(before, "\ufeff \t"), strings.TrimRight(rest, " \t\r\n")
	marked := rest[:min(len(rest), span.End-span.Start)]
	// A secret could straddle the parts.
	if masked := secret.Mask(before + rest); masked != before+rest {
		before, marked, rest = "", "", masked
	}
	if runes := []rune(before); len(runes) > shownBefore {
		before = "…" + string(runes[len(runes)-shownBefore:])
	}
	marked, after := text.Shorten(marked, shownMarked), text.Shorten(rest[len(marked):], shownAfter)
	return &audit.Excerpt{Before: text.Line(before), Marked: text.Line(marked), After: text.Line(after)}
}

func utf16Length(line string) int { return len(utf16.Encode([]rune(line))) }

// splicesOf gives no splices for a fix that cannot be made whole.
func splicesOf(files *workspace.Workspace, changes []match.Change, fingerprint string) ([]Splice, error) {
	var main []match.Change
	var groups [][]match.Change
	for _, change := range changes {
		if change.Import {
			groups = append(groups, []match.Change{change})
		} else {
			main = append(main, change)
		}
	}
	if len(main) == 0 {
		return nil, nil
	}
	var splices []Splice
	for _, group := range append(groups, main) {
		lines, err := linesOf(files, group)
		if lines == nil {
			return nil, err
		}
		for _, change := range group {
			splices = append(splices, Splice{Change: change, Fingerprint: fingerprint, lines: *lines})
		}
	}
	return splices, nil
}

// linesOf gives the lines that cover the changes, or nil if one edit cannot hold them.
func linesOf(files *workspace.Workspace, changes []match.Change) (*excerpt, error) {
	whole := changes[0].Span
	var file *workspace.File
	for _, change := range changes {
		var err error
		if file, err = fileOf(files, change.Span); err != nil || change.File != whole.File {
			return nil, err
		}
		whole.Start, whole.End = min(whole.Start, change.Start), max(whole.End, change.End)
	}
	first, last := file.LineOf(whole.Start), file.LineOf(whole.End)
	lines := &excerpt{first: first, last: last, offset: file.LineStart(first), text: file.Lines(first, last)}
	// An edit travels as JSON, which would garble the lines of a file in another encoding.
	if !utf8.ValidString(lines.text) {
		return nil, nil
	}
	return lines, nil
}

// fallBackToFile gives each finding that has no location the first line of the server's anchor.
func (r *Result) fallBackToFile(files *workspace.Workspace, request Request) {
	if !slices.Contains(r.Locations, nil) {
		return
	}
	name := anchor(files, request)
	for i, location := range r.Locations {
		if location == nil && name != "" {
			r.Locations[i] = &audit.Location{File: name, Line: 1, Precision: audit.PrecisionFile}
		}
	}
}

// anchor is the file that best stands for the server, or "" if there is no file at all.
func anchor(files *workspace.Workspace, request Request) string {
	if len(request.Anchors) > 0 {
		return request.Anchors[0]
	}
	if code := slices.Concat(files.Sources(request.Dir, "")); len(code) > 0 {
		return code[0]
	}
	for _, skip := range []func(string) bool{workspace.IsForeign, func(string) bool { return false }} {
		for _, dir := range []string{request.Dir, "."} {
			for name := range files.Walk(dir, skip) {
				return name
			}
		}
	}
	return ""
}
