package gh

import (
	"context"
	"errors"
	"net/http"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/checks/ghapi"
)

// Reader asks GitHub how things stand in one repository.
type Reader struct {
	API  *github.Client
	Repo Repo
}

func isAbsent(err error) bool { return ghapi.Status(err) == http.StatusNotFound }

// PullState is what decides whether and how a pull request is audited.
type PullState struct {
	Pull
	Open, FromFork  bool
	Author, HeadRef string
	// Declaration names the label or the title that declares breaking changes, if one does.
	Declaration string
}

func (r Reader) stateOf(pull *github.PullRequest) PullState {
	var labels []string
	for _, label := range pull.Labels {
		labels = append(labels, label.GetName())
	}
	return PullState{
		Pull: Pull{Number: pull.GetNumber(), HeadSHA: pull.GetHead().GetSHA(), BaseRef: pull.GetBase().GetRef()},
		Open: pull.GetState() == "open", FromFork: pull.GetHead().GetRepo().GetID() != r.Repo.ID,
		Author: pull.GetUser().GetLogin(), HeadRef: pull.GetHead().GetRef(), Declaration: audit.FindDeclaration(labels, pull.GetTitle(), nil),
	}
}

// Pull reads a pull request.
func (r Reader) Pull(ctx context.Context, number int) (PullState, error) {
	pull, _, err := r.API.PullRequests.Get(ctx, r.Repo.Owner, r.Repo.Name, number)
	if err != nil {
		return PullState{}, err
	}
	return r.stateOf(pull), nil
}

// OpenPulls lists the open pull requests, the newest first.
func (r Reader) OpenPulls(ctx context.Context) (open []PullState, err error) {
	pulls, err := ghapi.AllPages(func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		return r.API.PullRequests.List(ctx, r.Repo.Owner, r.Repo.Name, &github.PullRequestListOptions{State: "open", ListOptions: page})
	})
	for _, pull := range pulls {
		open = append(open, r.stateOf(pull))
	}
	return open, err
}

// Tip gives the commit of a full ref, or nothing if there is no such ref.
func (r Reader) Tip(ctx context.Context, ref string) (string, error) {
	found, _, err := r.API.Git.GetRef(ctx, r.Repo.Owner, r.Repo.Name, ref)
	if empty := ghapi.Status(err) == http.StatusConflict; empty || isAbsent(err) {
		return "", nil
	}
	return found.GetObject().GetSHA(), err
}

// ErrUnreadable means that a path holds something other than a file of a readable size.
var ErrUnreadable = errors.New("it is not a regular file of at most 1 MiB")

// File gives a file as of a commit or, if that is empty, of the default branch. It is nil if there is none.
func (r Reader) File(ctx context.Context, commit, path string) ([]byte, error) {
	file, _, _, err := r.API.Repositories.GetContents(ctx, r.Repo.Owner, r.Repo.Name, path, &github.RepositoryContentGetOptions{Ref: commit})
	switch {
	case isAbsent(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	if file.GetType() != "file" {
		return nil, ErrUnreadable
	}
	content, err := file.GetContent()
	if err != nil {
		return nil, ErrUnreadable
	}
	return append([]byte{}, content...), nil
}

// Visible reports whether the App can see the repository at all.
func (r Reader) Visible(ctx context.Context) (bool, error) {
	_, _, err := r.API.Repositories.Get(ctx, r.Repo.Owner, r.Repo.Name)
	if isAbsent(err) {
		return false, nil
	}
	return err == nil, err
}
