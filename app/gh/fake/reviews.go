package fake

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

const statePending = "PENDING"

// reviewStates maps a request's event to the state that it leaves.
var reviewStates = map[string]string{
	"":                statePending,
	"COMMENT":         "COMMENTED",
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

type review struct {
	Review
	submittedAt time.Time
}

func (r *review) isPending() bool { return r.State == statePending }

// Reviews lists the reviews, oldest first, a pending one included.
func (p *Pull) Reviews() []Review {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	return convert(p.reviews, func(r *review) Review { return r.Review })
}

// AddPendingReview leaves an empty pending review by the App, as an interrupted
// run would, unless there is one. It blocks the App's reviews until it is deleted.
func (p *Pull) AddPendingReview() {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	if !slices.ContainsFunc(p.reviews, (*review).isPending) {
		p.reviews = append(p.reviews, p.newReview(statePending, p.headSHA, ""))
	}
}

func (p *Pull) newReview(state, commit, body string) *review {
	r := &review{Review: Review{ID: p.repo.github.newID(), Author: botLogin, State: state, CommitSHA: commit, Body: body}}
	if !r.isPending() {
		r.submittedAt = now()
	}
	return r
}

type reviewJSON struct {
	ID             int64     `json:"id"`
	NodeID         string    `json:"node_id"`
	User           userJSON  `json:"user"`
	Body           string    `json:"body"`
	State          string    `json:"state"`
	CommitID       string    `json:"commit_id"`
	HTMLURL        string    `json:"html_url"`
	PullRequestURL string    `json:"pull_request_url"`
	SubmittedAt    time.Time `json:"submitted_at,omitzero"`
}

func (p *Pull) reviewJSON(r *review) reviewJSON {
	return reviewJSON{
		ID: r.ID, NodeID: nodeID("PRR", r.ID), User: p.repo.github.userJSON(r.Author),
		Body: r.Body, State: r.State, CommitID: r.CommitSHA, SubmittedAt: r.submittedAt,
		HTMLURL:        p.repo.webURL("/pull/%d#pullrequestreview-%d", p.Number, r.ID),
		PullRequestURL: p.repo.apiURL("/pulls/%d", p.Number),
	}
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
	if slices.ContainsFunc(p.reviews, (*review).isPending) {
		return reply{}, unprocessable("User can only have one pending review per pull request")
	}
	commit := cmp.Or(asked.CommitID, p.headSHA)
	commits, err := p.commits()
	if err != nil {
		return reply{}, err
	}
	if !slices.Contains(commits, commit) {
		return reply{}, unprocessable("The commit oid is not part of the pull request")
	}

	posted := p.newReview(reviewStates[asked.Event], commit, asked.Body)
	comments, err := p.placeComments(posted, asked.Comments)
	if err != nil {
		return reply{}, err
	}
	p.reviews = append(p.reviews, posted)
	p.reviewComments = append(p.reviewComments, comments...)
	return reply{http.StatusOK, p.reviewJSON(posted)}, nil
}

func deletePendingReview(c *call, p *Pull) (reply, error) {
	id := c.pathNumber("id")
	doomed := find(p.reviews, func(r *review) bool { return r.ID == id })
	if doomed == nil {
		return reply{}, errNotFound
	}
	if !doomed.isPending() {
		return reply{}, unprocessable("Can not delete a non-pending pull request review")
	}
	p.reviews = filter(p.reviews, func(r *review) bool { return r != doomed })
	p.reviewComments = filter(p.reviewComments, func(c *reviewComment) bool { return c.review != doomed })
	return reply{http.StatusOK, p.reviewJSON(doomed)}, nil
}
