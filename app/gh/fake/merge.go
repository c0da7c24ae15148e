package fake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// passingConclusions satisfy a required check.
var passingConclusions = []string{"success", "neutral", "skipped"}

// Blocks says whether the App's check of this name, if required, would stop a
// commit from merging: its newest run is missing, unfinished, or ended in
// anything but success, neutral or skipped.
func (r *Repo) Blocks(sha, name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.blocks(sha, name)
}

// Blocked is [Repo.Blocks] for the head commit.
func (p *Pull) Blocked(name string) bool {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	return p.repo.blocks(p.headSHA, name)
}

func (r *Repo) blocks(sha, name string) bool {
	run := last(filter(r.ownRuns(sha), func(run *checkRun) bool { return run.Name == name }))
	return run == nil || !slices.Contains(passingConclusions, run.Conclusion)
}

// RequireCheck adds a ruleset for every branch, under which [Pull.Merge] and
// [Pull.Enqueue] fail while the App's check of this name blocks.
func (r *Repo) RequireCheck(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requiredCheck = name
}

// Merge has a user merge the pull request, and returns the base's new tip: a
// merge commit, or the head of its merge group if it leads the queue. It
// delivers closed and the base's push, after merge_group.destroyed if queued.
func (p *Pull) Merge(ctx context.Context, by string) (sha string, err error) {
	err = p.whileOpen(ctx, "merge", func() error {
		if err := p.checkMergeable(cmp.Or(p.group.HeadSHA, p.headSHA)); err != nil {
			return err
		}
		merger := mover{login: by, activity: "pr_merge"}
		if p.isQueued() {
			merger = mover{login: queueBot, activity: "merge_queue_merge"}
			sha, err = p.takeFromFront()
		} else {
			sha, err = p.mergeCommit(p.baseTip(), by)
		}
		if err != nil {
			return err
		}
		p.finalBase, p.mergedBy = p.baseTip(), by
		if err := p.close(by); err != nil {
			return err
		}
		return p.repo.moveRef(branchRef(p.baseBranch), sha, merger)
	})
	return sha, err
}

func (p *Pull) checkMergeable(sha string) error {
	switch name := p.repo.requiredCheck; {
	case p.draft:
		return errors.New("it is a draft")
	case name != "" && p.repo.blocks(sha, name):
		return fmt.Errorf("the required check %q blocks %s", name, sha)
	}
	return nil
}

func (p *Pull) mergeCommit(base, by string) (string, error) {
	message := fmt.Sprintf("Merge pull request #%d from %s/%s\n\n%s", p.Number, p.headOwner(), p.headBranch, p.title)
	return p.repo.history.combine(base, p.headSHA, by, message, base, p.headSHA)
}
