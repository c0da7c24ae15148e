package fake

import (
	"fmt"
	"net/http"
	"slices"
)

// What people do to comments sends no event, since the App subscribes to none about them.

// AddReviewComment has user comment on a line of the head commit, which must be in the diff.
func (p *Pull) AddReviewComment(user, path string, line int, body string) (id int64, err error) {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	posted := p.newReview(user, stateCommented, p.headSHA, "")
	comments, err := p.placeComments(posted, []draftComment{{Path: path, Line: line, Body: body}})
	if err != nil {
		return 0, fmt.Errorf("comment on %s:%d: %w", path, line, err)
	}
	p.addReview(posted, comments...)
	return comments[0].id, nil
}

// Reply has user answer in the thread of a review comment.
func (p *Pull) Reply(commentID int64, user, body string) (id int64, err error) {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	parent := p.findReviewComment(commentID)
	if parent == nil {
		return 0, p.noComment(commentID)
	}
	return p.reply(parent, user, body).id, nil
}

// EditComment rewrites anyone's comment, in the conversation or in a review, as a person with write access can.
func (p *Pull) EditComment(id int64, body string) error {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	if c := p.findComment(id); c != nil {
		c.Body, c.updatedAt = body, now()
	} else if c := p.findReviewComment(id); c != nil {
		c.body, c.updatedAt = body, now()
	} else {
		return p.noComment(id)
	}
	return nil
}

// DeleteComment removes anyone's comment, in the conversation or in a review. Replies to it stay.
func (p *Pull) DeleteComment(id int64) error {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	if p.findComment(id) == nil && p.findReviewComment(id) == nil {
		return p.noComment(id)
	}
	p.removeComment(id)
	return nil
}

func (p *Pull) noComment(id int64) error {
	return fmt.Errorf("pull request %d has no comment %d", p.Number, id)
}

func (p *Pull) findComment(id int64) *comment {
	return find(p.comments, func(c *comment) bool { return c.ID == id })
}

func (p *Pull) findReviewComment(id int64) *reviewComment {
	return find(p.reviewComments, func(c *reviewComment) bool { return c.id == id && !c.review.isPending() })
}

func (p *Pull) removeComment(id int64) {
	p.comments = slices.DeleteFunc(p.comments, func(c *comment) bool { return c.ID == id })
	p.reviewComments = slices.DeleteFunc(p.reviewComments, func(c *reviewComment) bool { return c.id == id })
}

// reply shares the thread's lines, and comes in a review of its own, as on GitHub.
func (p *Pull) reply(parent *reviewComment, author, body string) *reviewComment {
	answer := *parent
	answer.id, answer.body, answer.applied = p.repo.github.newID(), body, false
	answer.review = p.newReview(author, stateCommented, parent.review.CommitSHA, "")
	answer.createdAt, answer.updatedAt = now(), now()
	if answer.inReplyTo == 0 {
		answer.inReplyTo = parent.id
	}
	p.addReview(answer.review, &answer)
	return &answer
}

func createReply(c *call, p *Pull) (reply, error) {
	parent := p.findReviewComment(c.pathNumber("id"))
	switch {
	case parent == nil:
		return reply{}, errNotFound
	case parent.inReplyTo != 0:
		return reply{}, unprocessable("Replies to replies are not supported")
	case p.hasPendingReview():
		return reply{}, errPendingReview
	}
	body, err := c.commentBody("PullRequestReviewComment")
	if err != nil {
		return reply{}, err
	}
	return reply{http.StatusCreated, p.reviewCommentJSON(p.reply(parent, c.github.botLogin(), body))}, nil
}
