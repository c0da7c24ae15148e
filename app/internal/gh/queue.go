package gh

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
)

// Ahead is the part of a merge queue that a group holds beside its own pull request.
type Ahead struct {
	// Pulls has the numbers of the pull requests, in the queue's order.
	Pulls []int
	// Incomplete means that the group also holds commits of a pull request that the queue does not name.
	Incomplete bool
}

var groupRef = regexp.MustCompile(`/pr-(\d+)-([0-9a-f]+)$`)

// ParseGroupRef reads the name of a merge group's branch, which alone has the number of its pull
// request. The commit in the name is usually the one that the group builds on.
func ParseGroupRef(ref string) (pull int, commit string) {
	match := groupRef.FindStringSubmatch(ref)
	if match == nil {
		return 0, ""
	}
	pull, _ = strconv.Atoi(match[1])
	return pull, match[2]
}

// placeInQueue finds where a merge group leaves its target branch, and the groups on the way there.
// The branch and the queue come in one fetch, so that a group which is merged meanwhile is in one of them.
func (f *fetcher) placeInQueue(ctx context.Context, group Pull, commits *Commits) error {
	const queue = "refs/queue"
	history, err := f.history(ctx, group.baseRefspec(), "+"+path.Dir(group.GroupRef)+"/*:"+queue+"/*", group.HeadSHA)
	if err != nil {
		return err
	}
	if commits.BaseTip, err = history.Resolve(ctx, baseTip); err != nil {
		return err
	}
	if commits.MergeBase, err = history.MergeBase(ctx, commits.BaseTip, group.HeadSHA); err != nil {
		return err
	}
	unmerged, err := history.FirstParents(ctx, commits.BaseTip, group.GroupBase)
	if err != nil {
		return err
	}
	refs, err := history.RefsByCommit(ctx, queue)
	commits.Ahead = aheadOf(group, unmerged, refs)
	return err
}

// aheadOf picks the groups among the unmerged commits. Where pull requests are rebased, not every commit is one.
func aheadOf(group Pull, unmerged []string, refs map[string]string) (ahead Ahead) {
	bases := []string{group.GroupBase}
	for _, commit := range unmerged {
		if pull, base := ParseGroupRef(refs[commit]); pull != 0 {
			ahead.Pulls, bases = append(ahead.Pulls, pull), append(bases, base)
		}
	}
	ahead.Incomplete = slices.ContainsFunc(bases, func(base string) bool {
		pull, _ := ParseGroupRef(refs[base])
		return pull == 0 && slices.Contains(unmerged, base)
	})
	return ahead
}
