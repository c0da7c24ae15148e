package fake

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
)

const (
	maxPullFiles   = 3000
	maxPullCommits = 250
)

type pullJSON struct {
	ID     int64      `json:"id"`
	Number int        `json:"number"`
	State  string     `json:"state"`
	Title  string     `json:"title"`
	Draft  bool       `json:"draft"`
	User   userJSON   `json:"user"`
	Head   branchJSON `json:"head"`
	Base   branchJSON `json:"base"`
}

type branchJSON struct {
	Label string    `json:"label"`
	Ref   string    `json:"ref"`
	SHA   string    `json:"sha"`
	User  userJSON  `json:"user"`
	Repo  *repoJSON `json:"repo"`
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
		head.Repo = &repoJSON{ID: p.forkID, Name: p.repo.Name, FullName: p.author + "/" + p.repo.Name, Owner: head.User, Fork: true}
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
	return pullJSON{
		ID: p.id, Number: p.Number, State: p.state(), Title: p.title, Draft: p.draft, User: p.repo.github.userJSON(p.author),
		Head: p.headJSON(head), Base: p.repo.branchJSON(p.baseBranch, p.baseSHA),
	}
}

func getPull(_ *call, p *Pull) (reply, error) {
	shown := p.shownJSON()
	return reply{http.StatusOK, shown}, p.countRead()
}

func listPulls(c *call) (reply, error) {
	state, err := c.choice("state", "open", "closed", "all")
	if err != nil {
		return reply{}, err
	}
	pulls := newestFirst(filter(c.repo.pulls, func(p *Pull) bool { return state == "all" || p.state() == cmp.Or(state, "open") }))
	return listReply(c, pulls, (*Pull).shownJSON)
}

func listPullFiles(c *call, p *Pull) (reply, error) {
	diff, err := p.diffAt(p.shownHead())
	if err != nil {
		return reply{}, err
	}
	return listReply(c, firstOf(diff.files, maxPullFiles), fileDiff.json)
}

type commitJSON struct {
	SHA string `json:"sha"`
	// Author and Committer are null for an address that belongs to no account.
	Author    *userJSON `json:"author"`
	Committer *userJSON `json:"committer"`
}

func listPullCommits(c *call, p *Pull) (reply, error) {
	log, err := c.repo.git.run("log", "--reverse", "--format=%H%x00%ae%x00%ce", p.baseTip()+".."+p.shownHead(), "--")
	if err != nil {
		return reply{}, err
	}
	return listReply(c, firstOf(slices.Collect(strings.Lines(log)), maxPullCommits), func(line string) commitJSON {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\x00")
		return commitJSON{fields[0], c.github.accountOf(fields[1]), c.github.accountOf(fields[2])}
	})
}

// accountOf goes by the address alone, as GitHub does.
func (g *GitHub) accountOf(email string) *userJSON {
	if login, known := strings.CutSuffix(email, emailDomain); known {
		return new(g.userJSON(login))
	}
	return nil
}
