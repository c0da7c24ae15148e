package fake

import (
	"fmt"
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
		return 0, fmt.Errorf("pull request %d has no comment %d", p.Number, commentID)
	}
	return p.reply(parent, user, body).id, nil
}

func (p *Pull) findComment(id int64) *Comment {
	return find(p.comments, func(c *Comment) bool { return c.ID == id })
}

func (p *Pull) findReviewComment(id int64) *reviewComment {
	return find(p.reviewComments, func(c *reviewComment) bool { return c.id == id && !c.review.isPending() })
}

func (p *Pull) removeComment(id int64) {
	p.comments = slices.DeleteFunc(p.comments, func(c *Comment) bool { return c.ID == id })
	p.reviewComments = slices.DeleteFunc(p.reviewComments, func(c *reviewComment) bool { return c.id == id })
}

// reply shares the thread's lines, and comes in a review of its own, as on GitHub.
func (p *Pull) reply(parent *reviewComment, author, body string) *reviewComment {
	answer := *parent
	answer.id, answer.body, answer.applied = p.repo.github.newID(), body, false
	answer.review = p.newReview(author, stateCommented, parent.review.CommitSHA, "")
	if answer.inReplyTo == 0 {
		answer.inReplyTo = parent.id
	}
	p.addReview(answer.review, &answer)
	return &answer
}
