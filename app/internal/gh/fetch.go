package gh

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/audit/checkout"
)

const fetchTimeout = 10 * time.Minute

// Pull is a pull request at one of its commits or, without a Number, any commit that is to join BaseRef.
type Pull struct {
	Number  int
	HeadSHA string
	BaseRef string
	// MergeBase is asked of GitHub if it is empty.
	MergeBase string
}

// Commits are what an audit of a pull request needs beside its head.
type Commits struct {
	Git *checkout.Repo
	// BaseTip has the policy, and MergeBase is what the head is compared with.
	BaseTip, MergeBase string
	// Profile comes with the fetch's token, and so costs no request.
	Profile Profile
}

// Fetch gets a pull request's commits into dir. api is the repository's ordinary client.
func (a *App) Fetch(ctx context.Context, api *github.Client, repo Repo, pull Pull, dir string) (Commits, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	from, err := a.newFetcher(ctx, api, repo, dir)
	if err != nil {
		return Commits{}, err
	}
	defer from.revoke(ctx)
	git := from.git

	// The payload's base.sha is neither the branch's tip nor the merge base.
	const baseTip = "refs/heads/base"
	refspecs := []string{"+refs/heads/" + pull.BaseRef + ":" + baseTip}
	if pull.Number != 0 {
		refspecs = append(refspecs, fmt.Sprintf("+refs/pull/%d/head:refs/heads/pull", pull.Number))
	}
	if err := from.fetch(ctx, refspecs...); err != nil {
		return Commits{}, err
	}
	commits := Commits{Git: git, MergeBase: pull.MergeBase, Profile: from.seen}
	if commits.BaseTip, err = git.Resolve(ctx, baseTip); err != nil {
		return Commits{}, err
	}
	if commits.MergeBase == "" {
		if commits.MergeBase, err = mergeBase(ctx, api, repo, commits.BaseTip, pull.HeadSHA); err != nil {
			return Commits{}, err
		}
	}
	// The pull request's ref may lag the event, or have moved on.
	for _, commit := range []string{pull.HeadSHA, commits.MergeBase} {
		if _, missing := git.Resolve(ctx, commit); missing != nil {
			if err := from.fetch(ctx, commit); err != nil {
				return Commits{}, err
			}
		}
	}
	return commits, nil
}

// mergeBase asks GitHub, since shallow history has none.
func mergeBase(ctx context.Context, api *github.Client, repo Repo, base, head string) (string, error) {
	comparison, _, err := api.Repositories.CompareCommits(ctx, repo.Owner, repo.Name, base, head, &github.ListOptions{PerPage: 1})
	if err != nil {
		return "", fmt.Errorf("finding the merge base: %w", err)
	}
	if commit := comparison.GetMergeBaseCommit().GetSHA(); commit != "" {
		return commit, nil
	}
	return "", errors.New("GitHub names no merge base for the pull request")
}
