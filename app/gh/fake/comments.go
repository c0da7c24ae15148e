package fake

import (
	"fmt"
	"net/http"
	"strings"
)

const (
	maxCommentBytes    = 65536
	maxCommentsPerPull = 2500
)

// Comment is a comment in a pull request's conversation.
type Comment struct {
	ID int64
	// Author is a login. The App's is its slug followed by "[bot]".
	Author string
	Body   string
}

// Comments lists the conversation, oldest first.
func (p *Pull) Comments() []Comment {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	return convert(p.comments, func(c *Comment) Comment { return *c })
}

// AddComment posts to the conversation as user. It sends no event.
func (p *Pull) AddComment(user, body string) {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	p.addComment(user, body)
}

func (p *Pull) addComment(author, body string) *Comment {
	added := &Comment{p.repo.github.newID(), author, body}
	p.comments = append(p.comments, added)
	return added
}

type commentJSON struct {
	ID   int64    `json:"id"`
	Body string   `json:"body"`
	User userJSON `json:"user"`
}

func (p *Pull) commentJSON(c *Comment) commentJSON {
	return commentJSON{c.ID, c.Body, p.repo.github.userJSON(c.Author)}
}

func listComments(c *call, p *Pull) (reply, error) { return listReply(c, p.comments, p.commentJSON) }

func createComment(c *call, p *Pull) (reply, error) {
	if len(p.comments) >= maxCommentsPerPull {
		return reply{}, refuse(http.StatusForbidden, fmt.Sprintf("Commenting is disabled on issues with more than %d comments", maxCommentsPerPull))
	}
	body, err := c.commentBody("IssueComment")
	if err != nil {
		return reply{}, err
	}
	return reply{http.StatusCreated, p.commentJSON(p.addComment(c.github.botLogin(), body))}, nil
}

func editComment(c *call) (reply, error) {
	p, edited, err := c.comment()
	if err != nil {
		return reply{}, err
	}
	body, err := c.commentBody("IssueComment")
	if err != nil {
		return reply{}, err
	}
	edited.Body = body
	return reply{http.StatusOK, p.commentJSON(edited)}, nil
}

func deleteComment(c *call) (reply, error) {
	p, deleted, err := c.comment()
	if err != nil {
		return reply{}, err
	}
	p.removeComment(deleted.ID)
	return reply{status: http.StatusNoContent}, nil
}

// comment finds the comment in the path.
func (c *call) comment() (*Pull, *Comment, error) {
	id := c.pathNumber("id")
	for _, p := range c.repo.pulls {
		if found := p.findComment(id); found != nil {
			return p, found, c.checkAuthor(found.Author)
		}
	}
	return nil, nil, errNotFound
}

// checkAuthor refuses to change what someone else wrote, which GitHub may
// allow, so that an App fooled by a pasted marker is noticed.
func (c *call) checkAuthor(author string) error {
	if author != c.github.botLogin() {
		return errNotAccessible
	}
	return nil
}

func (c *call) commentBody(resource string) (string, error) {
	var asked struct {
		Body *string `json:"body"`
	}
	if err := c.decode(&asked); err != nil {
		return "", err
	}
	if asked.Body == nil {
		return "", notSupplied("body")
	}
	if problem := bodyProblem(*asked.Body); problem != "" {
		return "", validationFailed(fieldError{resource, "unprocessable", "data", problem})
	}
	return *asked.Body, nil
}

func bodyProblem(body string) string {
	switch {
	case strings.TrimSpace(body) == "":
		return "Body cannot be blank"
	case len(body) > maxCommentBytes:
		return fmt.Sprintf("Body is too long (maximum is %d characters)", maxCommentBytes)
	}
	return ""
}
