package fake

import (
	"cmp"
	"net/http"
	"slices"
)

const (
	statePending   = "PENDING"
	stateCommented = "COMMENTED"
)

var errPendingReview = unprocessable("User can only have one pending review per pull request")

// reviewStates maps a request's event to the state that it leaves.
var reviewStates = map[string]string{
	"":                statePending,
	"COMMENT":         stateCommented,
	"APPROVE":         "APPROVED",
	"REQUEST_CHANGES": "CHANGES_REQUESTED",
}

// Review is a review of a pull request.
type Review struct {
	ID     int64
	Author string
	// State is COMMENTED, APPROVED, CHANGES_REQUESTED or PENDING.
	State     string
	CommitSHA string
	Body      string
}

func (r *Review) isPending() bool { return r.State == statePending }

// Reviews lists the reviews, oldest first, a pending one included.
func (p *Pull) Reviews() []Review {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	return convert(p.reviews, func(r *Review) Review { return *r })
}

// AddPendingReview leaves an empty pending review by the App, as an interrupted
// run would, unless there is one. It blocks the App's reviews until it is deleted.
func (p *Pull) AddPendingReview() {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	if !p.hasPendingReview() {
		p.addReview(p.newReview(p.repo.github.botLogin(), statePending, p.headSHA, ""))
	}
}

func (p *Pull) hasPendingReview() bool { return slices.ContainsFunc(p.reviews, (*Review).isPending) }

func (p *Pull) addReview(r *Review, comments ...*reviewComment) {
	p.reviews, p.reviewComments = append(p.reviews, r), append(p.reviewComments, comments...)
}

func (p *Pull) newReview(author, state, commit, body string) *Review {
	return &Review{ID: p.repo.github.newID(), Author: author, State: state, CommitSHA: commit, Body: body}
}

type reviewJSON struct {
	ID       int64    `json:"id"`
	User     userJSON `json:"user"`
	Body     string   `json:"body"`
	State    string   `json:"state"`
	CommitID string   `json:"commit_id"`
}

func (p *Pull) reviewJSON(r *Review) reviewJSON {
	return reviewJSON{ID: r.ID, User: p.repo.github.userJSON(r.Author), Body: r.Body, State: r.State, CommitID: r.CommitSHA}
}

type reviewRequest struct {
	CommitID string         `json:"commit_id"`
	Body     string         `json:"body"`
	Event    string         `json:"event"`
	Comments []draftComment `json:"comments"`
}

func (q reviewRequest) validate() error {
	if _, known := reviewStates[q.Event]; !known {
		return notAMember(q.Event, "APPROVE", "REQUEST_CHANGES", "COMMENT")
	}
	needsBody := q.Event == "COMMENT" || q.Event == "REQUEST_CHANGES"
	if problem := bodyProblem(q.Body); problem != "" && (needsBody || q.Body != "") {
		return unprocessable(problem)
	}
	return nil
}

func listReviews(c *call, p *Pull) (reply, error) { return listReply(c, p.reviews, p.reviewJSON) }

// createReview posts all of a review or none of it, and answers 200, not 201.
func createReview(c *call, p *Pull) (reply, error) {
	var asked reviewRequest
	if err := c.decode(&asked); err != nil {
		return reply{}, err
	}
	if err := asked.validate(); err != nil {
		return reply{}, err
	}
	if p.hasPendingReview() {
		return reply{}, errPendingReview
	}
	commit := cmp.Or(asked.CommitID, p.shownHead())
	commits, err := p.commitsTo(p.shownHead())
	if err != nil {
		return reply{}, err
	}
	if !slices.Contains(commits, commit) {
		return reply{}, unprocessable("The commit oid is not part of the pull request")
	}

	posted := p.newReview(c.github.botLogin(), reviewStates[asked.Event], commit, asked.Body)
	comments, err := p.placeComments(posted, asked.Comments)
	if err != nil {
		return reply{}, err
	}
	p.addReview(posted, comments...)
	return reply{http.StatusOK, p.reviewJSON(posted)}, nil
}

// review finds the review in the path.
func (c *call) review(p *Pull) (*Review, error) {
	id := c.pathNumber("id")
	found := find(p.reviews, func(r *Review) bool { return r.ID == id })
	if found == nil {
		return nil, errNotFound
	}
	return found, c.checkAuthor(found.Author)
}

func deletePendingReview(c *call, p *Pull) (reply, error) {
	deleted, err := c.review(p)
	if err != nil {
		return reply{}, err
	}
	if !deleted.isPending() {
		return reply{}, unprocessable("Can not delete a non-pending pull request review")
	}
	p.reviews = filter(p.reviews, func(r *Review) bool { return r != deleted })
	p.reviewComments = filter(p.reviewComments, func(c *reviewComment) bool { return c.review != deleted })
	return reply{http.StatusOK, p.reviewJSON(deleted)}, nil
}
