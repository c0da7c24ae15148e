package fake

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Pull is a pull request between two branches of one repository. Number is read-only.
type Pull struct {
	Number int

	repo                   *Repo
	id                     int64
	title                  string
	baseBranch, headBranch string
	// forkID is the id of the repository that the head is said to be in, or 0 for this one.
	forkID int64
	// baseSHA is the base's tip at opening. GitHub reports it as base.sha,
	// though it is neither the merge base nor, later on, the tip.
	baseSHA   string
	createdAt time.Time

	// Guarded by repo.mu.
	headSHA             string
	updatedAt, closedAt time.Time
	comments            []*comment
	reviews             []*review
	reviewComments      []*reviewComment
}

// OpenPull asks to merge the branch head into the branch base, and delivers the opened event.
func (r *Repo) OpenPull(ctx context.Context, base, head, title string) (*Pull, error) {
	return r.openPull(ctx, base, head, title, 0)
}

// OpenForkPull is OpenPull for a pull request that the API and the events present as a fork's.
// Its commits are still pushed to this repository's branch.
func (r *Repo) OpenForkPull(ctx context.Context, base, head, title string) (*Pull, error) {
	return r.openPull(ctx, base, head, title, r.github.newID())
}

func (r *Repo) openPull(ctx context.Context, base, head, title string, forkID int64) (*Pull, error) {
	p := &Pull{repo: r, id: r.github.newID(), forkID: forkID, title: title, baseBranch: base, headBranch: head, createdAt: now()}
	err := r.act(ctx, func() ([]event, error) {
		p.Number = len(r.pulls) + 1
		baseSHA, err := p.open()
		if err != nil {
			return nil, err
		}
		p.baseSHA = baseSHA
		r.pulls = append(r.pulls, p)
		return p.events("opened")
	})
	if err != nil {
		return nil, fmt.Errorf("open a pull request from %s to %s: %w", head, base, err)
	}
	return p, nil
}

// HeadSHA is the pull request's newest commit. It does not move while the pull request is closed.
func (p *Pull) HeadSHA() string {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	return p.headSHA
}

// Close closes the pull request without merging, and delivers the closed event.
func (p *Pull) Close(ctx context.Context) error {
	return p.act(ctx, "close", func() ([]event, error) {
		if !p.isOpen() {
			return nil, errClosed
		}
		p.closedAt, p.updatedAt = now(), now()
		return p.events("closed")
	})
}

// Reopen opens a closed pull request at its branch's tip, and delivers the reopened event.
func (p *Pull) Reopen(ctx context.Context) error {
	return p.act(ctx, "reopen", func() ([]event, error) {
		if _, err := p.open(); err != nil {
			return nil, err
		}
		return p.events("reopened")
	})
}

var errClosed = errors.New("it is closed")

func (p *Pull) act(ctx context.Context, verb string, change func() ([]event, error)) error {
	if err := p.repo.act(ctx, change); err != nil {
		return fmt.Errorf("%s pull request %d: %w", verb, p.Number, err)
	}
	return nil
}

func (p *Pull) isOpen() bool { return p.closedAt.IsZero() }

// open makes the checks that GitHub makes on opening and reopening, and returns the base's tip.
func (p *Pull) open() (baseSHA string, err error) {
	git := p.repo.git
	for _, other := range p.repo.pulls {
		if other.isOpen() && other.baseBranch == p.baseBranch && other.headBranch == p.headBranch {
			return "", fmt.Errorf("pull request %d is already open for these branches", other.Number)
		}
	}
	baseSHA, found := git.resolve(branchRef(p.baseBranch))
	if !found {
		return "", fmt.Errorf("there is no branch %q", p.baseBranch)
	}
	headSHA, found := git.resolve(branchRef(p.headBranch))
	if !found {
		return "", fmt.Errorf("there is no branch %q", p.headBranch)
	}
	mergeBase, err := p.mergeBase(headSHA)
	if err != nil {
		return "", err
	}
	if mergeBase == headSHA {
		return "", fmt.Errorf("%s has no commit that %s lacks", p.headBranch, p.baseBranch)
	}
	if err := p.moveHead(headSHA); err != nil {
		return "", err
	}
	p.closedAt = time.Time{}
	return baseSHA, nil
}

func (p *Pull) moveHead(sha string) error {
	if _, err := p.repo.git.run("update-ref", fmt.Sprintf("refs/pull/%d/head", p.Number), sha); err != nil {
		return err
	}
	p.headSHA, p.updatedAt = sha, now()
	return p.followComments(p.reviewComments)
}

func (p *Pull) mergeBase(commit string) (string, error) {
	sha, related := p.repo.git.mergeBase(branchRef(p.baseBranch), commit)
	if !related {
		return "", fmt.Errorf("%s has no history in common with %s", p.headBranch, p.baseBranch)
	}
	return sha, nil
}

// pullDiff is a pull request's three-dot diff as of one of its commits.
type pullDiff struct {
	mergeBase, head string
	files           []fileDiff
}

func (p *Pull) diffAt(commit string) (pullDiff, error) {
	mergeBase, err := p.mergeBase(commit)
	if err != nil {
		return pullDiff{}, err
	}
	files, err := p.repo.diff(mergeBase, commit, contextLines)
	return pullDiff{mergeBase, commit, files}, err
}

func (p *Pull) commits() ([]string, error) {
	return p.repo.git.commitsBetween(branchRef(p.baseBranch), p.headSHA)
}

func (r *Repo) findPull(number int64) *Pull {
	return find(r.pulls, func(p *Pull) bool { return int64(p.Number) == number })
}
