package fake

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const queueBot = "github-merge-queue[bot]"

// MergeGroup is a queued pull request, merged on trial into all that is ahead of it.
type MergeGroup struct {
	// HeadSHA is the merge commit. Its parents are BaseSHA and the pull request's head.
	HeadSHA string `json:"head_sha"`
	// HeadRef is refs/heads/gh-readonly-queue/BASE/pr-NUMBER-BASESHA.
	HeadRef string `json:"head_ref"`
	// BaseSHA is the head of the group ahead, or the base's tip for the first.
	BaseSHA string `json:"base_sha"`
	BaseRef string `json:"base_ref"`
}

// Enqueue adds the pull request to its base's merge queue. It delivers
// enqueued, the push of the queue's branch, and merge_group.checks_requested.
//
// When the base moves or a pull request ahead leaves, the group is destroyed as
// "invalidated" and a new one is requested. A push to the pull request dequeues it.
func (p *Pull) Enqueue(ctx context.Context) (group MergeGroup, err error) {
	err = p.whileOpen(ctx, "enqueue", func() error {
		if p.isQueued() {
			return errors.New("it is queued already")
		}
		if p.draft {
			return errDraft
		}
		p.emit("enqueued", maintainer, nil)
		p.repo.queue = append(p.repo.queue, p)
		if err := p.repo.rebuildQueue(p.baseBranch); err != nil {
			return err
		}
		if group = p.group; !p.isQueued() {
			return errConflict
		}
		return nil
	})
	return group, err
}

// Dequeue takes the pull request out of the queue, and destroys its group as "dequeued".
func (p *Pull) Dequeue(ctx context.Context) error {
	return p.act(ctx, "dequeue", func() error {
		if !p.isQueued() {
			return errors.New("it is not queued")
		}
		return p.leaveQueue(maintainer)
	})
}

// MergeGroup is the pull request's current group, or zero while it is not queued.
func (p *Pull) MergeGroup() MergeGroup {
	p.repo.mu.Lock()
	defer p.repo.mu.Unlock()
	return p.group
}

func (p *Pull) isQueued() bool { return slices.Contains(p.repo.queue, p) }

// leaveQueue does nothing unless the pull request is queued.
func (p *Pull) leaveQueue(by string) error {
	if !p.isQueued() {
		return nil
	}
	p.repo.queue = without(p.repo.queue, p)
	if err := p.destroyGroup("dequeued"); err != nil {
		return err
	}
	p.emit("dequeued", by, nil)
	return p.repo.rebuildQueue(p.baseBranch)
}

// takeFromFront ends the group that is about to be merged, and returns its head.
func (p *Pull) takeFromFront() (sha string, err error) {
	if p.group.BaseSHA != p.baseTip() {
		return "", errors.New("another pull request is ahead of it in the queue")
	}
	sha = p.group.HeadSHA
	p.repo.queue = without(p.repo.queue, p)
	return sha, p.destroyGroup("merged")
}

// rebuildQueue gives each pull request queued for base a group on top of the one ahead.
func (r *Repo) rebuildQueue(base string) error {
	parent := r.history.tip(base)
	for _, p := range filter(r.queue, func(p *Pull) bool { return p.baseBranch == base }) {
		if p.group.BaseSHA != parent {
			if err := p.regroup(parent); err != nil {
				return err
			}
		}
		if p.isQueued() {
			parent = p.group.HeadSHA
		}
	}
	return nil
}

// regroup drops a pull request that conflicts with parent from the queue.
func (p *Pull) regroup(parent string) error {
	if err := p.destroyGroup("invalidated"); err != nil {
		return err
	}
	sha, err := p.mergeCommit(parent, queueBot)
	if errors.Is(err, errConflict) {
		p.repo.queue = without(p.repo.queue, p)
		p.emit("dequeued", queueBot, nil)
		return nil
	}
	if err != nil {
		return err
	}
	branch := fmt.Sprintf("gh-readonly-queue/%s/pr-%d-%s", p.baseBranch, p.Number, parent)
	p.group = MergeGroup{HeadSHA: sha, HeadRef: branchRef(branch), BaseSHA: parent, BaseRef: branchRef(p.baseBranch)}
	if err := p.repo.moveBranch(branch, sha, mover{login: queueBot}); err != nil {
		return err
	}
	p.repo.emit("merge_group", queueBot, object{"action": "checks_requested", "merge_group": p.group})
	return nil
}

func (p *Pull) destroyGroup(reason string) error {
	group := p.group
	if group == (MergeGroup{}) {
		return nil
	}
	p.group = MergeGroup{}
	p.repo.emit("merge_group", queueBot, object{"action": "destroyed", "reason": reason, "merge_group": group})
	return p.repo.moveBranch(strings.TrimPrefix(group.HeadRef, branchPrefix), "", mover{login: queueBot})
}
