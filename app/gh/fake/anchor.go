package fake

import (
	"cmp"
	"slices"
)

const (
	sideLeft  = "LEFT"
	sideRight = "RIGHT"
)

// position is a line of the merge base (left) or of the head (right).
type position struct {
	side string
	line int
}

func (at position) in(h hunk) bool {
	if at.side == sideLeft {
		return h.before.contains(at.line)
	}
	return h.after.contains(at.line)
}

// anchor is the lines that a review comment is about. For one line, start equals end.
type anchor struct {
	path       string
	start, end position
}

// draftComment is a comment in a request for a review.
type draftComment struct {
	Path      string `json:"path"`
	Body      string `json:"body"`
	Line      int    `json:"line"`
	Side      string `json:"side"`
	StartLine *int   `json:"start_line"`
	StartSide string `json:"start_side"`
	Position  *int   `json:"position"`
}

func (d draftComment) anchor() (anchor, error) {
	end := position{cmp.Or(d.Side, sideRight), d.Line}
	start := end
	if d.StartLine != nil {
		start = position{d.StartSide, *d.StartLine}
	}
	sides := []string{sideLeft, sideRight}
	switch {
	case d.Position != nil:
		return anchor{}, unprocessable("Position is being retired, and this server takes only line and side")
	case !slices.Contains(sides, end.side):
		return anchor{}, unprocessable("Side must be LEFT or RIGHT")
	case !slices.Contains(sides, start.side):
		return anchor{}, unprocessable("Start side must be LEFT or RIGHT when there is a start line")
	case d.StartLine != nil && start.line >= end.line:
		return anchor{}, unprocessable("Pull request review thread start line must precede the end line.")
	}
	return anchor{d.Path, start, end}, nil
}

// anchorProblem is empty if one hunk holds all of the anchor, and otherwise GitHub's reason.
func (d pullDiff) anchorProblem(a anchor) string {
	file, changed := findFile(d.files, a.path)
	if !changed {
		return "Path could not be resolved"
	}
	i := slices.IndexFunc(file.hunks, a.end.in)
	switch {
	case i < 0 || file.patch == "":
		return "Line could not be resolved"
	case !a.start.in(file.hunks[i]):
		return "Pull request review thread start line must be part of the same hunk as the line."
	}
	return ""
}

func findFile(files []fileDiff, path string) (fileDiff, bool) {
	i := slices.IndexFunc(files, func(f fileDiff) bool { return f.path == path })
	if i < 0 {
		return fileDiff{}, false
	}
	return files[i], true
}

// follow moves an anchor from one version of a pull request to another. It is
// lost if its lines were changed or are no longer in the diff.
func (r *Repo) follow(a anchor, from, to pullDiff) (moved anchor, kept bool, err error) {
	moved = a
	for _, at := range []*position{&moved.start, &moved.end} {
		before, after := from.head, to.head
		if at.side == sideLeft {
			before, after = from.mergeBase, to.mergeBase
		}
		if before == after {
			continue
		}
		files, err := r.diff(before, after, 0)
		if err != nil {
			return anchor{}, false, err
		}
		first, last := at.line, at.line
		if a.start.side == a.end.side {
			first, last = a.start.line, a.end.line
		}
		file, _ := findFile(files, a.path)
		offset, intact := shift(file.hunks, first, last)
		if !intact {
			return anchor{}, false, nil
		}
		at.line += offset
	}
	return moved, to.anchorProblem(moved) == "", nil
}

// shift says how far hunks without context move the lines first to last, if they leave them intact.
func shift(hunks []hunk, first, last int) (offset int, intact bool) {
	for _, h := range hunks {
		// The hunk replaces what lies between these two lines.
		above, below := h.before.start-1, h.before.start+h.before.count
		if h.before.count == 0 {
			above, below = h.before.start, h.before.start+1
		}
		switch {
		case below <= first:
			offset += h.after.count - h.before.count
		case above < last:
			return 0, false
		}
	}
	return offset, true
}
