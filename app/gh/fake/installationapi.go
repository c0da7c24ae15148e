package fake

import (
	"fmt"
	"net/http"
	"time"
)

type installationJSON struct {
	ID                  int64       `json:"id"`
	Account             userJSON    `json:"account"`
	RepositorySelection string      `json:"repository_selection"`
	HTMLURL             string      `json:"html_url"`
	AppID               int64       `json:"app_id"`
	AppSlug             string      `json:"app_slug"`
	TargetID            int64       `json:"target_id"`
	TargetType          string      `json:"target_type"`
	Permissions         Permissions `json:"permissions"`
	Events              []string    `json:"events"`
	SuspendedAt         *time.Time  `json:"suspended_at"`
}

// json needs g.mu, as do selection and the events.
func (in *Installation) json() installationJSON {
	g := in.github
	app, account := g.registration.Load(), g.accountJSON(in.account)
	return installationJSON{
		ID: in.ID, Account: account, RepositorySelection: in.selection(),
		HTMLURL: fmt.Sprintf("%s/settings/installations/%d", g.url, in.ID),
		AppID:   appID, AppSlug: app.slug, TargetID: account.ID, TargetType: account.Type,
		Permissions: in.permissions, Events: app.events, SuspendedAt: orNull(in.suspendedAt),
	}
}

func (in *Installation) selection() string {
	if in.selected {
		return "selected"
	}
	return "all"
}

// briefRepoJSON is all that installation events say of a repository: no owner, and no default branch.
type briefRepoJSON struct {
	ID       int64  `json:"id"`
	Name     string `json:"name"`
	FullName string `json:"full_name"`
	Private  bool   `json:"private"`
}

func (r *Repo) briefJSON() briefRepoJSON {
	return briefRepoJSON{r.ID, r.currentName(), r.fullName(), !r.public.Load()}
}

type installationPayload struct {
	Action       string           `json:"action"`
	Installation installationJSON `json:"installation"`
	Repositories []briefRepoJSON  `json:"repositories,omitempty"`
	Sender       userJSON         `json:"sender"`
}

type installationReposPayload struct {
	installationPayload
	Selection string          `json:"repository_selection"`
	Added     []briefRepoJSON `json:"repositories_added"`
	Removed   []briefRepoJSON `json:"repositories_removed"`
}

func (in *Installation) payload(action string, repos []*Repo) installationPayload {
	return installationPayload{action, in.json(), convert(repos, (*Repo).briefJSON), in.github.userJSON(maintainer)}
}

func (in *Installation) event(action string, repos []*Repo) event {
	return event{name: "installation", action: action, installationID: in.ID, payload: in.payload(action, repos)}
}

func (in *Installation) reposEvent(action string, added, removed []*Repo) event {
	return event{name: "installation_repositories", action: action, installationID: in.ID, payload: installationReposPayload{
		in.payload(action, nil), in.selection(), convert(added, (*Repo).briefJSON), convert(removed, (*Repo).briefJSON),
	}}
}

// listInstallations leaves out the default installation until CreateRepo has given it an account.
func listInstallations(c *call) (reply, error) {
	c.github.mu.Lock()
	defer c.github.mu.Unlock()
	return listReply(c, filter(c.github.installations, func(in *Installation) bool { return in.account != "" }), (*Installation).json)
}

// inInstallation runs next with g.mu held.
func inInstallation(next func(*call, *Installation) (reply, error)) handler {
	return func(c *call) (reply, error) {
		c.github.mu.Lock()
		defer c.github.mu.Unlock()
		id := c.pathNumber("installation")
		in := find(c.github.installations, func(in *Installation) bool { return in.ID == id })
		if in == nil {
			return reply{}, errNotFound
		}
		return next(c, in)
	}
}

func getInstallation(_ *call, in *Installation) (reply, error) {
	return reply{http.StatusOK, in.json()}, nil
}

func getRepoInstallation(c *call) (reply, error) {
	repo := c.github.findRepo(c.req.PathValue("owner"), c.req.PathValue("repo"))
	c.github.mu.Lock()
	defer c.github.mu.Unlock()
	if repo == nil || repo.Installation() == nil {
		return reply{}, errNotFound
	}
	return getInstallation(c, repo.Installation())
}

type repoListJSON struct {
	TotalCount   int        `json:"total_count"`
	Selection    string     `json:"repository_selection"`
	Repositories []repoJSON `json:"repositories"`
}

func listInstallationRepos(c *call) (reply, error) {
	c.github.mu.Lock()
	defer c.github.mu.Unlock()
	repos := filter(c.github.repos, c.token.reaches)
	return reply{http.StatusOK, repoListJSON{len(repos), c.token.installation.selection(), convert(paginate(c, repos), (*Repo).json)}}, nil
}
