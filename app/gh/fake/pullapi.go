package fake

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

const maxPullFiles = 3000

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
	Merged         bool   `json:"merged"`
	Mergeable      *bool  `json:"mergeable"`
	MergeableState string `json:"mergeable_state"`
	Comments       int    `json:"comments"`
	ReviewComments int    `json:"review_comments"`
	Commits        int    `json:"commits"`
	Additions      int    `json:"additions"`
	Deletions      int    `json:"deletions"`
	ChangedFiles   int    `json:"changed_files"`
}

type branchJSON struct {
	Label string   `json:"label"`
	Ref   string   `json:"ref"`
	SHA   string   `json:"sha"`
	User  userJSON `json:"user"`
	Repo  repoJSON `json:"repo"`
}

func (r *Repo) branchJSON(branch, sha string) branchJSON {
	repo := r.json()
	return branchJSON{Label: r.Owner + ":" + branch, Ref: branch, SHA: sha, User: repo.Owner, Repo: repo}
}

func (p *Pull) headJSON() branchJSON {
	head := p.repo.branchJSON(p.headBranch, p.headSHA)
	if p.forkID != 0 {
		head.Label, head.User = contributor+":"+p.headBranch, p.repo.github.userJSON(contributor)
		head.Repo = repoJSON{ID: p.forkID, Name: p.repo.Name, FullName: contributor + "/" + p.repo.Name, Owner: head.User, Fork: true, CreatedAt: p.createdAt}
	}
	return head
}

func (p *Pull) state() string {
	if p.isOpen() {
		return "open"
	}
	return "closed"
}

func (p *Pull) json() pullJSON {
	r := p.repo
	return pullJSON{
		ID: p.id, NodeID: nodeID("PR", p.id), Number: p.Number, State: p.state(), Title: p.title,
		User: r.github.userJSON(contributor), AuthorAssociation: "CONTRIBUTOR",
		Head: p.headJSON(), Base: r.branchJSON(p.baseBranch, p.baseSHA),
		URL: r.apiURL("/pulls/%d", p.Number), HTMLURL: r.webURL("/pull/%d", p.Number), IssueURL: r.apiURL("/issues/%d", p.Number),
		CreatedAt: p.createdAt, UpdatedAt: p.updatedAt, ClosedAt: orNull(p.closedAt),
	}
}

func (p *Pull) fullJSON() (fullPullJSON, error) {
	diff, err := p.diffAt(p.headSHA)
	if err != nil {
		return fullPullJSON{}, err
	}
	commits, err := p.commits()
	if err != nil {
		return fullPullJSON{}, err
	}
	full := fullPullJSON{
		pullJSON: p.json(), MergeableState: "unknown",
		Comments: len(p.comments), ReviewComments: len(p.submittedComments()),
		Commits: len(commits), ChangedFiles: len(diff.files),
	}
	for _, file := range diff.files {
		full.Additions += file.additions
		full.Deletions += file.deletions
	}
	return full, nil
}

func getPull(_ *call, p *Pull) (reply, error) {
	full, err := p.fullJSON()
	return reply{http.StatusOK, full}, err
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
			(!byHead || strings.EqualFold(headOwner, c.repo.Owner) && p.headBranch == head)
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
	return listReply(c, pulls, (*Pull).json)
}

func listPullFiles(c *call, p *Pull) (reply, error) {
	diff, err := p.diffAt(p.headSHA)
	if err != nil {
		return reply{}, err
	}
	return listReply(c, firstOf(diff.files, maxPullFiles), fileDiff.json)
}
