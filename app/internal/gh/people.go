package gh

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/checks/ghapi"
)

// Permission gives a user's access to the repository: admin, write, read or none.
func (r Reader) Permission(ctx context.Context, user string) (string, error) {
	level, _, err := r.API.Repositories.GetPermissionLevel(ctx, r.Repo.Owner, r.Repo.Name, url.PathEscape(user))
	if isAbsent(err) {
		return "none", nil
	}
	return level.GetPermission(), err
}

// Contributors gives the logins that GitHub knows to have opened, written or pushed to a pull request.
func (r Reader) Contributors(ctx context.Context, pull PullState) ([]string, error) {
	logins := []string{pull.Author}
	commits, err := ghapi.AllPages(func(page github.ListOptions) ([]*github.RepositoryCommit, *github.Response, error) {
		return r.API.PullRequests.ListCommits(ctx, r.Repo.Owner, r.Repo.Name, pull.Number, &page)
	})
	for _, commit := range commits {
		logins = append(logins, commit.GetAuthor().GetLogin(), commit.GetCommitter().GetLogin())
	}
	if err != nil || pull.FromFork {
		return logins, err
	}
	pushers, err := r.pushers(ctx, pull.HeadRef)
	return append(logins, pushers...), err
}

// pushers has those who moved a branch since it was made. Unlike a commit's author, that cannot be forged.
func (r Reader) pushers(ctx context.Context, branch string) (logins []string, err error) {
	for query := (url.Values{"ref": {"refs/heads/" + branch}, "per_page": {"100"}}); ; {
		var moves []struct {
			Type  string      `json:"activity_type"`
			Actor github.User `json:"actor"`
		}
		response, err := ghapi.Call(ctx, r.API, http.MethodGet, fmt.Sprintf("repos/%s/%s/activity?%s", r.Repo.Owner, r.Repo.Name, query.Encode()), &moves)
		if isAbsent(err) {
			return logins, nil // An older Enterprise Server keeps no such record.
		} else if err != nil {
			return nil, err
		}
		for _, move := range moves {
			if logins = append(logins, move.Actor.GetLogin()); move.Type == "branch_creation" {
				return logins, nil
			}
		}
		if response.After == "" {
			return logins, nil
		}
		query.Set("after", response.After)
	}
}
