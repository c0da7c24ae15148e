package fake

import (
	"cmp"
	"context"
	"slices"
)

// Push is what [Repo.Push] does to a branch.
type Push struct {
	Branch string
	// By is the login of who pushes: "contributor" if empty.
	By string
	// Onto is the branch or commit to build on. If empty, that is the branch's
	// tip, or the default branch for a new one. Anything behind or beside the
	// tip makes a force push.
	Onto string
	// Message and Files make a commit. With neither, the branch just moves to Onto.
	Message string
	Files   map[string]File
	// Author is who the commit says wrote and committed it: By if empty. Git
	// takes anyone's word for that, so only events and the activity tell who pushed.
	Author string
}

// Push moves a branch, and delivers all that GitHub sends for it: push,
// check_suite.requested for a new commit, and synchronize for each open pull
// request from the branch. The branch of a fork's pull request gets only synchronize.
func (r *Repo) Push(ctx context.Context, push Push) (sha string, err error) {
	return r.push(ctx, push, mover{login: cmp.Or(push.By, contributor)})
}

func (r *Repo) push(ctx context.Context, push Push, by mover) (sha string, err error) {
	err = r.act(ctx, "push to "+push.Branch, func() error {
		if push.Message != "" || len(push.Files) > 0 {
			sha, err = r.commit(push, by)
			return err
		}
		if sha, err = r.parentFor(push); sha == "" {
			return cmp.Or(err, errEmptyRepo)
		}
		return r.moveBranch(push.Branch, sha, by)
	})
	return sha, err
}

// Tip is a branch's newest commit, or empty if there is no such branch.
func (r *Repo) Tip(branch string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.history.tip(branch)
}

// mover is who moves a ref, and how.
type mover struct {
	login string
	// quiet leaves out the push and check_suite events.
	quiet bool
}

// refUpdate has an empty before for a new branch, and an empty after for a deleted one.
type refUpdate struct {
	branch, before, after string
	by                    mover
}

func (r *Repo) moveBranch(branch, sha string, by mover) error {
	if err := r.git.updateRef(branchRef(branch), sha); err != nil {
		return err
	}
	return r.branchMoved(branch, sha, by)
}

// branchMoved does all that follows once git has moved a branch.
func (r *Repo) branchMoved(branch, sha string, by mover) error {
	u := refUpdate{branch, r.history.tip(branch), sha, by}
	if u.before == u.after {
		return nil
	}
	r.history.note(branchRef(branch), sha)
	if !r.isForkBranch(branch) {
		r.announce(u)
	}
	for _, p := range r.pulls {
		if err := p.followBranch(u); err != nil {
			return err
		}
	}
	return r.rebuildQueue(branch)
}

// isForkBranch tells a branch that is kept here but said to be in a fork.
func (r *Repo) isForkBranch(branch string) bool {
	return slices.ContainsFunc(r.pulls, func(p *Pull) bool { return p.forkID != 0 && p.headBranch == branch })
}

// followBranch brings an open pull request up to date. A push to its base sends it no event, as on GitHub.
func (p *Pull) followBranch(u refUpdate) error {
	if p.closed || u.branch != p.headBranch || p.headSHA == u.after {
		return nil
	}
	if err := p.leaveQueue(u.by.login); err != nil {
		return err
	}
	before := p.headSHA
	if err := p.moveHead(u.after); err != nil {
		return err
	}
	p.emit("synchronize", u.by.login, object{"before": before, "after": u.after})
	return nil
}
