package fake

import (
	"cmp"
	"slices"
)

// anchor is the lines of a commit that a review comment is about. For one line, first equals last.
type anchor struct {
	commit      string
	first, last int
}

// draftComment is a comment in a request for a review.
type draftComment struct {
	Path      string `json:"path"`
	Body      string `json:"body"`
	Line      int    `json:"line"`
	Side      string `json:"side"`
	StartLine *int   `json:"start_line"`
	StartSide string `json:"start_side"`
}

func (d draftComment) anchorAt(commit string) anchor {
	return anchor{commit, *cmp.Or(d.StartLine, &d.Line), d.Line}
}

// problem is GitHub's reason to refuse a draft whatever the diff, or empty.
func (d draftComment) problem() string {
	switch {
	case d.Side != "" && d.Side != "RIGHT":
		return "Side must be RIGHT, since this server takes no comments on deleted lines"
	case d.StartLine != nil && d.StartSide != "RIGHT":
		return "Start side must be RIGHT when there is a start line"
	case d.StartLine != nil && *d.StartLine >= d.Line:
		return "Pull request review thread start line must precede the end line."
	}
	return bodyProblem(d.Body)
}

// problemIn is empty if one hunk of the path holds all of the anchor, and otherwise GitHub's reason.
func (a anchor) problemIn(files []fileDiff, path string) string {
	file := findFile(files, path)
	i := slices.IndexFunc(file.hunks, func(h hunk) bool { return h.after.contains(a.last) })
	switch {
	case file.Path == "":
		return "Path could not be resolved"
	case i < 0 || file.Patch == "":
		return "Line could not be resolved"
	case !file.hunks[i].after.contains(a.first):
		return "Pull request review thread start line must be part of the same hunk as the line."
	}
	return ""
}

// followComments finds each review comment's lines in the head commit. A comment
// is outdated if they were changed, or are not in the diff.
func (p *Pull) followComments() error {
	for _, c := range p.commentsOf(inReview) {
		pushed, pushErr := p.repo.diff(c.original.commit, p.headSHA, 0)
		files, err := p.diffAt(p.headSHA)
		if err := cmp.Or(pushErr, err); err != nil {
			return err
		}
		moved, intact := c.original.shift(findFile(pushed, c.Path).hunks)
		if c.Outdated = !intact || moved.problemIn(files, c.Path) != ""; c.Outdated {
			moved = anchor{}
		}
		if c.StartLine, c.Line = moved.first, moved.last; c.StartLine == c.Line {
			c.StartLine = 0
		}
	}
	return nil
}

// shift moves the lines as hunks without context do, if they leave them intact.
func (a anchor) shift(hunks []hunk) (moved anchor, intact bool) {
	offset := 0
	for _, h := range hunks {
		// The hunk replaces what lies between these two lines.
		above, below := h.before.start-1, h.before.start+h.before.count
		if h.before.count == 0 {
			above, below = h.before.start, h.before.start+1
		}
		switch {
		case below <= a.first:
			offset += h.after.count - h.before.count
		case above < a.last:
			return anchor{}, false
		}
	}
	return anchor{first: a.first + offset, last: a.last + offset}, true
}
