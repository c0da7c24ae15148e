package fake

import (
	"cmp"
	"net/http"
	"slices"
	"time"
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
	id, inReplyTo        int64
	review               *review
	body                 string
	createdAt, updatedAt time.Time

	original     anchor
	originalDiff pullDiff
	diffHunk     string

	current anchor // zero once outdated
	commit  string // the newest in which the lines were found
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
func (p *Pull) placeComments(r *review, drafts []draftComment) ([]*reviewComment, error) {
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
		h, anchorProblem := diff.hunkFor(at)
		if problem := cmp.Or(bodyProblem(draft.Body), anchorProblem); problem != "" {
			return nil, unprocessable(problem)
		}
		comments = append(comments, &reviewComment{
			id: p.repo.github.newID(), review: r, body: draft.Body, createdAt: now(), updatedAt: now(),
			original: at, originalDiff: diff, diffHunk: h.text, commit: r.CommitSHA,
		})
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
			c.current, c.commit = moved, p.headSHA
		}
	}
	return nil
}

type reviewCommentJSON struct {
	ID                int64     `json:"id"`
	NodeID            string    `json:"node_id"`
	ReviewID          int64     `json:"pull_request_review_id"`
	InReplyToID       int64     `json:"in_reply_to_id,omitempty"`
	User              userJSON  `json:"user"`
	Body              string    `json:"body"`
	Path              string    `json:"path"`
	DiffHunk          string    `json:"diff_hunk"`
	SubjectType       string    `json:"subject_type"`
	CommitID          string    `json:"commit_id"`
	Line              *int      `json:"line"`
	Side              string    `json:"side"`
	StartLine         *int      `json:"start_line"`
	StartSide         *string   `json:"start_side"`
	OriginalCommitID  string    `json:"original_commit_id"`
	OriginalLine      int       `json:"original_line"`
	OriginalStartLine *int      `json:"original_start_line"`
	URL               string    `json:"url"`
	HTMLURL           string    `json:"html_url"`
	PullRequestURL    string    `json:"pull_request_url"`
	CreatedAt         time.Time `json:"created_at"`
	UpdatedAt         time.Time `json:"updated_at"`
}

func (p *Pull) reviewCommentJSON(c *reviewComment) reviewCommentJSON {
	r := p.repo
	out := reviewCommentJSON{
		ID: c.id, NodeID: nodeID("PRRC", c.id), ReviewID: c.review.ID, User: r.github.userJSON(c.review.Author),
		InReplyToID: c.inReplyTo, Body: c.body, Path: c.original.path, DiffHunk: c.diffHunk, SubjectType: "line",
		CommitID: c.commit, Line: orNull(c.current.end.line), Side: c.original.end.side, StartLine: orNull(c.current.startLine()),
		OriginalCommitID: c.review.CommitSHA, OriginalLine: c.original.end.line, OriginalStartLine: orNull(c.original.startLine()),
		URL: r.apiURL("/pulls/comments/%d", c.id), HTMLURL: r.webURL("/pull/%d#discussion_r%d", p.Number, c.id),
		PullRequestURL: r.apiURL("/pulls/%d", p.Number), CreatedAt: c.createdAt, UpdatedAt: c.updatedAt,
	}
	if out.OriginalStartLine != nil {
		out.StartSide = new(c.original.start.side)
	}
	return out
}

func listReviewComments(c *call, p *Pull) (reply, error) {
	since, sinceErr := c.since()
	order, orderErr := c.choice("sort", "created", "updated")
	direction, directionErr := c.choice("direction", "asc", "desc")
	if err := cmp.Or(sinceErr, orderErr, directionErr); err != nil {
		return reply{}, err
	}
	comments := filter(p.submittedComments(), func(c *reviewComment) bool { return !c.updatedAt.Before(since) })
	if order == "updated" {
		slices.SortStableFunc(comments, func(a, b *reviewComment) int { return a.updatedAt.Compare(b.updatedAt) })
	}
	if order != "" && direction == "desc" { // direction counts only beside sort
		slices.Reverse(comments)
	}
	return listReply(c, comments, p.reviewCommentJSON)
}

func getReviewComment(c *call) (reply, error) {
	p, found, err := c.reviewComment()
	if err != nil {
		return reply{}, err
	}
	return reply{http.StatusOK, p.reviewCommentJSON(found)}, nil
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
	edited.body, edited.updatedAt = body, now()
	return reply{http.StatusOK, p.reviewCommentJSON(edited)}, nil
}

func deleteReviewComment(c *call) (reply, error) {
	p, doomed, err := c.reviewComment()
	if err != nil {
		return reply{}, err
	}
	p.removeComment(doomed.id)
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
