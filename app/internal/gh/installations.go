package gh

import (
	"cmp"
	"context"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/checks/ghapi"
)

// Installed reports whether the installation still has the repository or, if that has no ID, still exists.
func (a *App) Installed(ctx context.Context, repo Repo) (bool, error) {
	apps := a.asApp(0).Apps
	var found *github.Installation
	var err error
	if repo.ID == 0 {
		found, _, err = apps.GetInstallation(ctx, repo.InstallationID)
	} else {
		found, _, err = apps.FindRepositoryInstallation(ctx, repo.Owner, repo.Name)
	}
	if isAbsent(err) {
		return false, nil
	}
	return found.GetID() == repo.InstallationID, err
}

// Listed is a repository of an installation.
type Listed struct {
	Repo
	DefaultBranch string
	// Archived repositories take no checks.
	Archived bool
}

// Repos lists what an installation reaches.
func (a *App) Repos(ctx context.Context, installationID int64) (repos []Listed, err error) {
	api := a.Client(Repo{InstallationID: installationID})
	listed, err := ghapi.AllPages(func(page github.ListOptions) ([]*github.Repository, *github.Response, error) {
		list, response, err := api.Apps.ListRepos(ctx, &page)
		return cmp.Or(list, &github.ListRepositories{}).Repositories, response, err
	})
	for _, repo := range listed {
		repos = append(repos, listedAs(installationID, repo))
	}
	return repos, err
}

func listedAs(installationID int64, repo *github.Repository) Listed {
	return Listed{Repo{installationID, repo.GetID(), repo.GetOwner().GetLogin(), repo.GetName()}, repo.GetDefaultBranch(), repo.GetArchived()}
}

// Listing asks by a repository's id how it stands, since its name may be another's by now. The answer comes with a token.
func (a *App) Listing(ctx context.Context, repo Repo) (Listed, error) {
	token, err := a.mint(ctx, repo, &github.InstallationPermissions{Metadata: new("read")})
	if err != nil {
		return Listed{}, err
	}
	for _, listed := range token.Repositories {
		if listed.GetID() == repo.ID {
			return listedAs(repo.InstallationID, listed), nil
		}
	}
	return Listed{}, ErrNoAccess
}
