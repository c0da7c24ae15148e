package fake

import (
	"fmt"
	"net/http"
	"strings"
	"time"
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

type comment struct {
	Comment
	createdAt, updatedAt time.Time
}

// Comments lists the conversation, oldest first.
func (p *Pull) Comments() []Comment {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	return convert(p.comments, func(c *comment) Comment { return c.Comment })
}

// AddComment posts to the conversation as user. It sends no event.
func (p *Pull) AddComment(user, body string) {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	p.addComment(user, body)
}

func (p *Pull) addComment(author, body string) *comment {
	added := &comment{Comment{p.repo.github.newID(), author, body}, now(), now()}
	p.comments = append(p.comments, added)
	return added
}

type commentJSON struct {
	ID                    int64     `json:"id"`
	NodeID                string    `json:"node_id"`
	Body                  string    `json:"body"`
	User                  userJSON  `json:"user"`
	PerformedViaGitHubApp *appJSON  `json:"performed_via_github_app"`
	URL                   string    `json:"url"`
	HTMLURL               string    `json:"html_url"`
	IssueURL              string    `json:"issue_url"`
	CreatedAt             time.Time `json:"created_at"`
	UpdatedAt             time.Time `json:"updated_at"`
}

func (p *Pull) commentJSON(c *comment) commentJSON {
	r := p.repo
	out := commentJSON{
		ID: c.ID, NodeID: nodeID("IC", c.ID), Body: c.Body, User: r.github.userJSON(c.Author),
		URL: r.apiURL("/issues/comments/%d", c.ID), HTMLURL: r.webURL("/pull/%d#issuecomment-%d", p.Number, c.ID),
		IssueURL: r.apiURL("/issues/%d", p.Number), CreatedAt: c.createdAt, UpdatedAt: c.updatedAt,
	}
	if c.Author == r.github.botLogin() {
		out.PerformedViaGitHubApp = new(r.github.appJSON())
	}
	return out
}

func listComments(c *call, p *Pull) (reply, error) {
	since, err := c.since()
	if err != nil {
		return reply{}, err
	}
	return listReply(c, filter(p.comments, func(c *comment) bool { return !c.updatedAt.Before(since) }), p.commentJSON)
}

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

func getComment(c *call) (reply, error) {
	p, found, err := c.comment()
	if err != nil {
		return reply{}, err
	}
	return reply{http.StatusOK, p.commentJSON(found)}, nil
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
	edited.Body, edited.updatedAt = body, now()
	return reply{http.StatusOK, p.commentJSON(edited)}, nil
}

func deleteComment(c *call) (reply, error) {
	p, doomed, err := c.comment()
	if err != nil {
		return reply{}, err
	}
	p.removeComment(doomed.ID)
	return reply{status: http.StatusNoContent}, nil
}

// comment finds the comment in the path.
func (c *call) comment() (*Pull, *comment, error) {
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
	if c.req.Method != http.MethodGet && author != c.github.botLogin() {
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

// since is the zero time unless the call gives one.
func (c *call) since() (time.Time, error) {
	text := c.query("since")
	if text == "" {
		return time.Time{}, nil
	}
	since, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return time.Time{}, refuse(http.StatusUnprocessableEntity, "The since parameter needs to be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ")
	}
	return since, nil
}
