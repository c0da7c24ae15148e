package gh

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/audit/checkout"
)

const (
	fetchTimeout  = 10 * time.Minute
	revokeTimeout = 10 * time.Second
)

// Pull is a pull request at one of its commits.
type Pull struct {
	Number  int
	HeadSHA string
	BaseRef string
}

// Commits are what an audit of a pull request needs beside its head.
type Commits struct {
	Git *checkout.Repo
	// BaseTip has the policy, and MergeBase is what the head is compared with.
	BaseTip, MergeBase string
}

// Fetch gets a pull request's commits into dir with a token that can only read this repository,
// and revokes that token. api is the repository's ordinary client.
func (a *App) Fetch(ctx context.Context, api *github.Client, repo Repo, pull Pull, dir string) (Commits, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	git, err := checkout.Init(ctx, dir)
	if err != nil {
		return Commits{}, err
	}
	token, _, err := a.client(a.appsTransport()).Apps.CreateInstallationToken(ctx, repo.InstallationID, &github.InstallationTokenOptions{
		RepositoryIDs: []int64{repo.ID}, Permissions: &github.InstallationPermissions{Contents: new("read")},
	})
	if err != nil {
		return Commits{}, fmt.Errorf("getting a token to read the repository: %w", err)
	}
	defer a.revoke(ctx, token.GetToken())
	remote := checkout.Remote{URL: a.web.JoinPath(repo.Owner, repo.Name+".git").String(), Token: token.GetToken(), CABundle: a.caBundle}

	// The payload's base.sha is neither the branch's tip nor the merge base.
	const baseTip = "refs/heads/base"
	err = fetchPatiently(ctx, git, remote, "+refs/heads/"+pull.BaseRef+":"+baseTip, fmt.Sprintf("+refs/pull/%d/head:refs/heads/pull", pull.Number))
	if err != nil {
		return Commits{}, err
	}
	commits := Commits{Git: git}
	if commits.BaseTip, err = git.Resolve(ctx, baseTip); err != nil {
		return Commits{}, err
	}
	// Shallow history has no merge base, so GitHub is asked for it.
	comparison, _, err := api.Repositories.CompareCommits(ctx, repo.Owner, repo.Name, commits.BaseTip, pull.HeadSHA, &github.ListOptions{PerPage: 1})
	if err != nil {
		return Commits{}, fmt.Errorf("finding the merge base: %w", err)
	}
	if commits.MergeBase = comparison.GetMergeBaseCommit().GetSHA(); commits.MergeBase == "" {
		return Commits{}, errors.New("GitHub names no merge base for the pull request")
	}
	// The pull request's ref may lag the event, or have moved on.
	for _, commit := range []string{pull.HeadSHA, commits.MergeBase} {
		if _, missing := git.Resolve(ctx, commit); missing != nil {
			if err := git.Fetch(ctx, remote, commit); err != nil {
				return Commits{}, err
			}
		}
	}
	return commits, nil
}

// fetchPatiently keeps to the same token, which git may not know for its first seconds.
func fetchPatiently(ctx context.Context, git *checkout.Repo, remote checkout.Remote, refspecs ...string) error {
	err := git.Fetch(ctx, remote, refspecs...)
	for try, wait := 1, time.Second; err != nil && !errors.Is(err, checkout.ErrRefused) && try < maxTries && sleep(ctx, wait) == nil; try, wait = try+1, wait*2 {
		err = git.Fetch(ctx, remote, refspecs...)
	}
	return err
}

// revoke is best effort: the token expires within the hour anyway.
func (a *App) revoke(ctx context.Context, token string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeTimeout)
	defer cancel()
	_, _ = a.client(bearer{token, a.transport}).Apps.RevokeInstallationToken(ctx)
}

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(request)
}
