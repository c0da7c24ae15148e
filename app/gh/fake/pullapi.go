package fake

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	maxPullFiles   = 3000
	maxPullCommits = 250
)

// pullJSON leaves out merge_commit_sha and assignee, as the newer API version does.
type pullJSON struct {
	ID                int64      `json:"id"`
	NodeID            string     `json:"node_id"`
	Number            int        `json:"number"`
	State             string     `json:"state"`
	Title             string     `json:"title"`
	Body              *string    `json:"body"`
	Draft             bool       `json:"draft"`
	Locked            bool       `json:"locked"`
	User              userJSON   `json:"user"`
	AuthorAssociation string     `json:"author_association"`
	Head              branchJSON `json:"head"`
	Base              branchJSON `json:"base"`
	URL               string     `json:"url"`
	HTMLURL           string     `json:"html_url"`
	IssueURL          string     `json:"issue_url"`
	CreatedAt         time.Time  `json:"created_at"`
	UpdatedAt         time.Time  `json:"updated_at"`
	ClosedAt          *time.Time `json:"closed_at"`
	MergedAt          *time.Time `json:"merged_at"`
}

// fullPullJSON adds what lists of pull requests lack.
type fullPullJSON struct {
	pullJSON
	Merged         bool      `json:"merged"`
	MergedBy       *userJSON `json:"merged_by"`
	Mergeable      *bool     `json:"mergeable"`
	MergeableState string    `json:"mergeable_state"`
	Comments       int       `json:"comments"`
	ReviewComments int       `json:"review_comments"`
	Commits        int       `json:"commits"`
	Additions      int       `json:"additions"`
	Deletions      int       `json:"deletions"`
	ChangedFiles   int       `json:"changed_files"`
}

type branchJSON struct {
	Label string    `json:"label"`
	Ref   string    `json:"ref"`
	SHA   string    `json:"sha"`
	User  userJSON  `json:"user"`
	Repo  *repoJSON `json:"repo"` // null for a deleted fork
}

func (r *Repo) branchJSON(branch, sha string) branchJSON {
	repo := r.json()
	return branchJSON{Label: r.Owner + ":" + branch, Ref: branch, SHA: sha, User: repo.Owner, Repo: &repo}
}

func (p *Pull) headOwner() string {
	if p.forkID != 0 {
		return p.author
	}
	return p.repo.Owner
}

func (p *Pull) headJSON(sha string) branchJSON {
	head := p.repo.branchJSON(p.headBranch, sha)
	if p.forkID != 0 {
		head.Label, head.User = p.author+":"+p.headBranch, p.repo.github.userJSON(p.author)
		head.Repo = &repoJSON{ID: p.forkID, Name: p.repo.Name, FullName: p.author + "/" + p.repo.Name, Owner: head.User, Fork: true, CreatedAt: p.createdAt}
	}
	if p.forkDeleted {
		head.Repo = nil
	}
	return head
}

func (p *Pull) state() string {
	if p.isOpen() {
		return "open"
	}
	return "closed"
}

func (p *Pull) shownJSON() pullJSON { return p.json(p.shownHead()) }

func (p *Pull) json(head string) pullJSON {
	r := p.repo
	out := pullJSON{
		ID: p.id, NodeID: nodeID("PR", p.id), Number: p.Number, State: p.state(), Title: p.title, Draft: p.draft,
		User: r.github.userJSON(p.author), AuthorAssociation: "CONTRIBUTOR",
		Head: p.headJSON(head), Base: r.branchJSON(p.baseBranch, p.baseSHA),
		URL: r.apiURL("/pulls/%d", p.Number), HTMLURL: r.webURL("/pull/%d", p.Number), IssueURL: r.apiURL("/issues/%d", p.Number),
		CreatedAt: p.createdAt, UpdatedAt: p.updatedAt, ClosedAt: orNull(p.closedAt),
	}
	if p.mergedBy != "" {
		out.MergedAt = out.ClosedAt
	}
	return out
}

func (p *Pull) fullJSON(head string) (fullPullJSON, error) {
	diff, err := p.diffAt(head)
	if err != nil {
		return fullPullJSON{}, err
	}
	commits, err := p.commitsTo(head)
	if err != nil {
		return fullPullJSON{}, err
	}
	full := fullPullJSON{
		pullJSON: p.json(head), MergeableState: "unknown",
		Comments: len(p.comments), ReviewComments: len(p.submittedComments()),
		Commits: len(commits), ChangedFiles: len(diff.files),
	}
	if p.mergedBy != "" {
		full.Merged, full.MergedBy = true, new(p.repo.github.userJSON(p.mergedBy))
	}
	for _, file := range diff.files {
		full.Additions += file.additions
		full.Deletions += file.deletions
	}
	return full, nil
}

func getPull(_ *call, p *Pull) (reply, error) {
	full, err := p.fullJSON(p.shownHead())
	return reply{http.StatusOK, full}, cmp.Or(err, p.countRead())
}

func listPulls(c *call) (reply, error) {
	state, stateErr := c.choice("state", "open", "closed", "all")
	order, orderErr := c.choice("sort", "created", "updated", "popularity", "long-running")
	direction, directionErr := c.choice("direction", "asc", "desc")
	if err := cmp.Or(stateErr, orderErr, directionErr); err != nil {
		return reply{}, err
	}
	base := c.query("base")
	// GitHub ignores a head filter that does not name the owner.
	headOwner, head, byHead := strings.Cut(c.query("head"), ":")
	pulls := filter(c.repo.pulls, func(p *Pull) bool {
		return (state == "all" || p.state() == cmp.Or(state, "open")) &&
			(base == "" || p.baseBranch == base) &&
			(!byHead || strings.EqualFold(headOwner, p.headOwner()) && p.headBranch == head)
	})
	switch order {
	case "updated":
		slices.SortStableFunc(pulls, func(a, b *Pull) int { return a.updatedAt.Compare(b.updatedAt) })
	case "popularity":
		slices.SortStableFunc(pulls, func(a, b *Pull) int { return len(a.comments) - len(b.comments) })
	}
	if direction == "desc" || direction == "" && cmp.Or(order, "created") == "created" {
		slices.Reverse(pulls)
	}
	return listReply(c, pulls, (*Pull).shownJSON)
}

func listPullFiles(c *call, p *Pull) (reply, error) {
	diff, err := p.diffAt(p.shownHead())
	if err != nil {
		return reply{}, err
	}
	return listReply(c, firstOf(diff.files, maxPullFiles), fileDiff.json)
}

func listPullCommits(c *call, p *Pull) (reply, error) {
	shas, err := p.commitsTo(p.shownHead())
	if err != nil {
		return reply{}, err
	}
	shas = firstOf(shas, maxPullCommits)
	commits, err := c.repo.describeCommits(shas)
	if err != nil {
		return reply{}, err
	}
	return listReply(c, shas, func(sha string) commitJSON { return commits[sha] })
}
