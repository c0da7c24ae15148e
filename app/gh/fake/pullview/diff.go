package pullview

import (
	"cmp"
	"html/template"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/internal/web"
)

type file struct {
	Path  string
	Lines []line
}

type line struct {
	web.DiffLine
	// Number is the line's on the head, and 0 if the head does not have it.
	Number      int
	Annotations []fake.Annotation
	Comments    []reviewComment
}

type reviewComment struct {
	Author string
	Body   template.HTML
}

var hunkStart = regexp.MustCompile(`^@@ \S+ \+(\d+)`)

func parseFile(changed fake.ChangedFile) file {
	parsed, next := file{Path: changed.Path}, 0
	for _, diffLine := range web.DiffLines(changed.Patch) {
		l := line{DiffLine: diffLine}
		if start := hunkStart.FindStringSubmatch(l.Text); start != nil {
			next, _ = strconv.Atoi(start[1])
		} else if strings.HasPrefix(l.Text, "+") || strings.HasPrefix(l.Text, " ") {
			l.Number, next = next, next+1
		}
		parsed.Lines = append(parsed.Lines, l)
	}
	return parsed
}

// HasRemarks reports whether anything was posted on the file.
func (f file) HasRemarks() bool {
	return slices.ContainsFunc(f.Lines, func(l line) bool { return len(l.Annotations)+len(l.Comments) > 0 })
}

func (f file) line(path string, number int) *line {
	if i := slices.IndexFunc(f.Lines, func(l line) bool { return l.Number == number }); path == f.Path && number > 0 && i >= 0 {
		return &f.Lines[i]
	}
	return nil
}

// annotate reports whether the annotation's line is here.
func (f file) annotate(annotation fake.Annotation) bool {
	at := f.line(annotation.Path, annotation.EndLine)
	if at != nil {
		at.Annotations = append(at.Annotations, annotation)
	}
	return at != nil
}

func (f file) comment(comment fake.Comment) {
	at := f.line(comment.Path, comment.Line)
	if at == nil {
		return
	}
	var replaced []string
	for _, l := range f.Lines {
		if l.Number >= cmp.Or(comment.StartLine, comment.Line) && l.Number <= comment.Line {
			replaced = append(replaced, l.Text[1:])
		}
	}
	at.Comments = append(at.Comments, reviewComment{comment.Author, markdown(comment.Body, replaced...)})
}
