package fake

import (
	"cmp"
	"net/http"
)

// ReviewComment is a comment on lines of a pull request's diff.
type ReviewComment struct {
	ID       int64
	ReviewID int64
	Author   string
	Path     string
	// Line is the last line commented on, and StartLine the first if there are
	// several, else 0. Both move with later pushes, and are 0 once Outdated.
	StartLine, Line int
	// Side is RIGHT, or LEFT for lines of the merge base.
	Side string
	// Outdated is set once a push has changed the lines or taken them out of the diff.
	Outdated bool
	Body     string
	// InReplyTo is the first comment of the thread, or 0 for that comment itself.
	InReplyTo int64
}

type reviewComment struct {
	id, inReplyTo int64
	review        *Review
	body          string

	original     anchor
	originalDiff pullDiff

	current anchor // zero once outdated
	applied bool   // its suggestion was committed
}

func (c *reviewComment) isOutdated() bool { return c.current == anchor{} }

// startLine is 0 for an anchor of one line, as in the API.
func (a anchor) startLine() int {
	if a.start == a.end {
		return 0
	}
	return a.start.line
}

// ReviewComments lists the comments of submitted reviews, oldest first.
func (p *Pull) ReviewComments() []ReviewComment {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	return convert(p.submittedComments(), func(c *reviewComment) ReviewComment {
		return ReviewComment{
			ID: c.id, ReviewID: c.review.ID, Author: c.review.Author, Path: c.original.path,
			StartLine: c.current.startLine(), Line: c.current.end.line, Side: c.original.end.side,
			Outdated: c.isOutdated(), Body: c.body, InReplyTo: c.inReplyTo,
		}
	})
}

func (p *Pull) submittedComments() []*reviewComment {
	return filter(p.reviewComments, func(c *reviewComment) bool { return !c.review.isPending() })
}

// placeComments checks drafts against the diff at the review's commit, and follows them to the head.
func (p *Pull) placeComments(r *Review, drafts []draftComment) ([]*reviewComment, error) {
	diff, err := p.diffAt(r.CommitSHA)
	if err != nil {
		return nil, err
	}
	var comments []*reviewComment
	for _, draft := range drafts {
		at, err := draft.anchor()
		if err != nil {
			return nil, err
		}
		if problem := cmp.Or(bodyProblem(draft.Body), diff.anchorProblem(at)); problem != "" {
			return nil, unprocessable(problem)
		}
		comments = append(comments, &reviewComment{id: p.repo.github.newID(), review: r, body: draft.Body, original: at, originalDiff: diff})
	}
	return comments, p.followComments(comments)
}

// followComments finds each comment's lines in the head commit.
func (p *Pull) followComments(comments []*reviewComment) error {
	if len(comments) == 0 {
		return nil
	}
	diff, err := p.diffAt(p.headSHA)
	if err != nil {
		return err
	}
	for _, c := range comments {
		moved, kept, err := p.repo.follow(c.original, c.originalDiff, diff)
		if err != nil {
			return err
		}
		c.current = anchor{}
		if kept {
			c.current = moved
		}
	}
	return nil
}

type reviewCommentJSON struct {
	ID           int64    `json:"id"`
	InReplyToID  int64    `json:"in_reply_to_id,omitempty"`
	User         userJSON `json:"user"`
	Body         string   `json:"body"`
	Path         string   `json:"path"`
	Line         *int     `json:"line"` // null once outdated
	OriginalLine int      `json:"original_line"`
}

func (p *Pull) reviewCommentJSON(c *reviewComment) reviewCommentJSON {
	return reviewCommentJSON{
		ID: c.id, InReplyToID: c.inReplyTo, User: p.repo.github.userJSON(c.review.Author), Body: c.body,
		Path: c.original.path, Line: orNull(c.current.end.line), OriginalLine: c.original.end.line,
	}
}

func listReviewComments(c *call, p *Pull) (reply, error) {
	return listReply(c, p.submittedComments(), p.reviewCommentJSON)
}

func editReviewComment(c *call) (reply, error) {
	p, edited, err := c.reviewComment()
	if err != nil {
		return reply{}, err
	}
	body, err := c.commentBody("PullRequestReviewComment")
	if err != nil {
		return reply{}, err
	}
	edited.body = body
	return reply{http.StatusOK, p.reviewCommentJSON(edited)}, nil
}

func deleteReviewComment(c *call) (reply, error) {
	p, deleted, err := c.reviewComment()
	if err != nil {
		return reply{}, err
	}
	p.removeComment(deleted.id)
	return reply{status: http.StatusNoContent}, nil
}

func (c *call) reviewComment() (*Pull, *reviewComment, error) {
	id := c.pathNumber("id")
	for _, p := range c.repo.pulls {
		if found := p.findReviewComment(id); found != nil {
			return p, found, c.checkAuthor(found.review.Author)
		}
	}
	return nil, nil, errNotFound
}
