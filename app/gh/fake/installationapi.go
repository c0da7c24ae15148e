package fake

import "fmt"

// json needs g.mu, as do selection and the events.
func (in *Installation) json() object {
	app, account := in.github.registration.Load(), accountOf(in.account)
	return object{
		"id": in.ID, "account": account, "target_type": account.Type, "repository_selection": in.selection(),
		"html_url": fmt.Sprintf("%s/settings/installations/%d", in.github.url, in.ID), "app_id": appID, "app_slug": app.slug,
		"permissions": in.permissions, "events": app.events, "suspended_at": orNull(in.suspendedAt),
	}
}

func (in *Installation) selection() string {
	if in.selected {
		return "selected"
	}
	return "all"
}

// briefJSON is all that installation events say of a repository: no owner, and no default branch.
func (r *Repo) briefJSON() object {
	return object{"id": r.ID, "name": r.currentName(), "full_name": r.fullName(), "private": !r.public.Load()}
}

func (in *Installation) event(action string, repos []*Repo) Outgoing {
	return newEvent("installation", object{
		"action": action, "installation": in.json(), "sender": userOf(maintainer), "repositories": convert(repos, (*Repo).briefJSON),
	}, in.ID, 0)
}

func (in *Installation) reposEvent(action string, added, removed []*Repo) Outgoing {
	return newEvent("installation_repositories", object{
		"action": action, "installation": in.json(), "sender": userOf(maintainer), "repository_selection": in.selection(),
		"repositories_added": convert(added, (*Repo).briefJSON), "repositories_removed": convert(removed, (*Repo).briefJSON),
	}, in.ID, 0)
}

// listInstallations leaves out the default installation until CreateRepo has given it an account.
func listInstallations(c *call) (any, error) {
	listed := filter(c.github.installations, func(in *Installation) bool { return in.account != "" })
	return convert(paginate(c, listed), (*Installation).json), nil
}

func getInstallation(c *call) (any, error) {
	in := c.github.findInstallation(c.pathID())
	if in == nil {
		return nil, errNotFound
	}
	return in.json(), nil
}

func getRepoInstallation(c *call) (any, error) {
	repo := find(c.github.repos, isNamed(c.req.PathValue("owner"), c.req.PathValue("repo")))
	if repo == nil || repo.Installation() == nil {
		return nil, errNotFound
	}
	return repo.Installation().json(), nil
}

func listInstallationRepos(c *call) (any, error) {
	c.github.mu.Lock()
	defer c.github.mu.Unlock()
	repos := filter(c.github.repos, c.token.reaches)
	return object{"total_count": len(repos), "repositories": convert(paginate(c, repos), (*Repo).json)}, nil
}
