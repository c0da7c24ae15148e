package gh

import (
	"context"
	"strconv"
	"time"

	"github.com/google/go-github/v66/github"
)

// Profile is what a repository is called and who can see it. It has no ID if GitHub did not say.
type Profile struct {
	Repo
	Public bool `json:"Public"`
	// AsOf is when GitHub was asked.
	AsOf time.Time `json:"AsOf"`
}

// Agrees reports whether two profiles say the same.
func (p Profile) Agrees(other Profile) bool { return p.Repo == other.Repo && p.Public == other.Public }

// Profile asks by the repository's id, since its name may be another's by now.
func (a *App) Profile(ctx context.Context, repo Repo) (Profile, error) {
	asked := a.clock.now()
	token, err := a.mint(ctx, repo, &github.InstallationPermissions{Metadata: new("read")})
	if err != nil {
		return Profile{}, err
	}
	return profileIn(token, repo, asked), nil
}

// profileIn reads the list of repositories that comes with a token.
func profileIn(token *github.InstallationToken, repo Repo, asked time.Time) Profile {
	for _, listed := range token.Repositories {
		if listed.GetID() == repo.ID {
			repo.Owner, repo.Name = listed.GetOwner().GetLogin(), listed.GetName()
			return Profile{Repo: repo, Public: listed.Private != nil && !*listed.Private, AsOf: asked}
		}
	}
	return Profile{}
}

// PullURL is the address of a pull request's page.
func (a *App) PullURL(repo Repo, number int) string {
	return a.web.JoinPath(repo.Owner, repo.Name, "pull", strconv.Itoa(number)).String()
}
