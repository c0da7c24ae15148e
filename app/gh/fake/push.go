package fake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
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
	err = r.act(ctx, func() (err error) {
		sha, err = r.push(push, mover{login: cmp.Or(push.By, contributor)})
		return err
	})
	if err != nil {
		return "", fmt.Errorf("push to %s: %w", push.Branch, err)
	}
	return sha, nil
}

func (r *Repo) push(push Push, by mover) (string, error) {
	if push.Message != "" || len(push.Files) > 0 {
		return r.commit(push, by)
	}
	sha, err := r.parentFor(push)
	if err != nil {
		return "", err
	}
	if sha == "" {
		return "", errEmptyRepo
	}
	return sha, r.moveRef(branchRef(push.Branch), sha, by)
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
	// activity is the kind of a merge. That of a push is worked out.
	activity string
	// quiet leaves out the push and check_suite events.
	quiet bool
}

// refUpdate has an empty before for a new ref, and an empty after for a deleted one.
type refUpdate struct {
	ref, before, after string
	by                 mover
}

func (r *Repo) moveRef(ref, sha string, by mover) error {
	before := r.history.refs[ref]
	if err := r.history.write(ref, sha); err != nil {
		return err
	}
	return r.refMoved(refUpdate{ref, before, sha, by})
}

// refMoved does all that follows once git has moved a branch.
func (r *Repo) refMoved(u refUpdate) error {
	r.history.note(u.ref, u.after)
	if u.before == u.after {
		return nil
	}
	branch := strings.TrimPrefix(u.ref, branchPrefix)
	if !r.isForkBranch(branch) {
		r.recordActivity(u)
		if !u.by.quiet {
			r.emitPush(u)
			r.emitSuiteRequest(branch, u)
		}
	}
	for _, p := range r.pulls {
		if err := p.followBranch(branch, u); err != nil {
			return err
		}
	}
	return r.rebuildQueue(branch)
}

// isForkBranch tells a branch that is kept here but said to be in a fork.
func (r *Repo) isForkBranch(branch string) bool {
	return slices.ContainsFunc(r.pulls, func(p *Pull) bool { return p.forkID != 0 && p.headBranch == branch })
}

func (r *Repo) isForced(u refUpdate) bool {
	return u.before != "" && u.after != "" && !r.history.isAncestor(u.before, u.after)
}

// followBranch brings an open pull request up to date. A push to its base sends it no event, as on GitHub.
func (p *Pull) followBranch(branch string, u refUpdate) error {
	if !p.isOpen() || branch != p.headBranch || p.headSHA == u.after {
		return nil
	}
	if err := p.leaveQueue(u.by.login); err != nil {
		return err
	}
	before := p.headSHA
	if err := p.moveHead(u.after); err != nil {
		return err
	}
	p.emitWith("synchronize", u.by.login, pullDetails{Before: before, After: u.after})
	return nil
}
