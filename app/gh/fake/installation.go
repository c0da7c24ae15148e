package fake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Installation is the App on one account. It has its own tokens, permissions
// and rate limits. ID is read-only.
type Installation struct {
	ID int64

	github *GitHub

	// Guarded by github.mu.
	account     string // empty for the default installation until it has a repository
	selected    bool   // as opposed to all of the account's repositories
	permissions Permissions
	suspendedAt time.Time
	limits      rateLimits
}

// NewInstallation is what [GitHub.Install] is asked for.
type NewInstallation struct {
	// Account is an organisation, unless [GitHub.AddUser] has named it.
	Account string
	// Repos are the selected repositories. With none, the App gets all that
	// the account has now and later.
	Repos []*Repo
	// Permissions are those that the owner has approved: all of the App's if zero.
	Permissions Permissions
}

// AddUser makes an account a person's. Every other owner of a repository is an organisation.
func (g *GitHub) AddUser(login string) { g.users.Store(strings.ToLower(login), true) }

// Install installs the App on an account, and delivers installation.created.
// Nothing is sent for the pull requests that are already open.
func (g *GitHub) Install(ctx context.Context, asked NewInstallation) (*Installation, error) {
	in := &Installation{
		ID: g.newID(), github: g, account: asked.Account, selected: len(asked.Repos) > 0,
		permissions: cmp.Or(asked.Permissions, g.registration.Load().permissions),
	}
	err := g.act(ctx, func() (event, error) {
		if !ownerName.MatchString(asked.Account) {
			return event{}, errors.New("not a name that GitHub allows")
		}
		if other := g.installationOn(asked.Account); other != nil {
			return event{}, fmt.Errorf("it has installation %d already; make its repositories with NewRepo, not CreateRepo", other.ID)
		}
		repos := asked.Repos
		if !in.selected {
			repos = filter(g.repos, func(r *Repo) bool { return in.couldAdd(r) })
		}
		if err := in.add(repos); err != nil {
			return event{}, err
		}
		g.installations = append(g.installations, in)
		return in.event("created", repos), nil
	})
	if err != nil {
		return nil, fmt.Errorf("install on %q: %w", asked.Account, err)
	}
	return in, nil
}

// Installation is the one that reaches the repository, or nil.
func (r *Repo) Installation() *Installation { return r.installation.Load() }

// RemoveRepos takes repositories out of the reach of every token, leaves the
// rest selected, and delivers installation_repositories.removed.
func (in *Installation) RemoveRepos(ctx context.Context, repos ...*Repo) error {
	return in.act(ctx, "remove repositories from", func() (event, error) {
		if other := find(repos, func(r *Repo) bool { return r.Installation() != in }); other != nil {
			return event{}, fmt.Errorf("%s is not in it", other.fullName())
		}
		for _, repo := range repos {
			repo.installation.Store(nil)
		}
		in.selected = true
		return in.reposEvent("removed", nil, repos), nil
	})
}

// Suspend delivers installation.suspend. From now on its
// tokens and minting get 403, and its repositories send no events.
func (in *Installation) Suspend(ctx context.Context) error {
	return in.act(ctx, "suspend", func() (event, error) {
		in.suspendedAt = now()
		return in.event("suspend", nil), nil
	})
}

// AcceptPermissions grants all that the App asks for to the tokens minted from
// now on, and delivers installation.new_permissions_accepted.
func (in *Installation) AcceptPermissions(ctx context.Context) error {
	return in.act(ctx, "accept the permissions of", func() (event, error) {
		in.permissions = in.github.registration.Load().permissions
		return in.event("new_permissions_accepted", nil), nil
	})
}

// Uninstall delivers installation.deleted. Its tokens get 401 from now on, and minting 404.
func (in *Installation) Uninstall(ctx context.Context) error {
	return in.act(ctx, "uninstall", func() (event, error) {
		g, repos := in.github, in.repos()
		for _, repo := range repos {
			repo.installation.Store(nil)
		}
		g.installations = filter(g.installations, func(other *Installation) bool { return other != in })
		return in.event("deleted", repos), nil
	})
}

func (in *Installation) act(ctx context.Context, verb string, change func() (event, error)) error {
	err := in.github.act(ctx, func() (event, error) {
		if !in.exists() {
			return event{}, errors.New("it is uninstalled")
		}
		return change()
	})
	if err != nil {
		return fmt.Errorf("%s installation %d: %w", verb, in.ID, err)
	}
	return nil
}

// act runs change with g.mu held, and then delivers its event, if it has one.
func (g *GitHub) act(ctx context.Context, change func() (event, error)) error {
	g.mu.Lock()
	e, err := change()
	g.mu.Unlock()
	if err != nil || e.name == "" {
		return err
	}
	return g.deliver(ctx, e)
}

func (in *Installation) isSuspended() bool {
	in.github.mu.Lock()
	defer in.github.mu.Unlock()
	return !in.suspendedAt.IsZero()
}

// The rest of this file needs g.mu.

func (g *GitHub) installationOn(account string) *Installation {
	return find(g.installations, func(in *Installation) bool { return strings.EqualFold(in.account, account) })
}

func (in *Installation) exists() bool { return slices.Contains(in.github.installations, in) }

func (in *Installation) repos() []*Repo {
	return filter(in.github.repos, func(r *Repo) bool { return r.Installation() == in })
}

func (in *Installation) couldAdd(repo *Repo) bool {
	return strings.EqualFold(repo.Owner, in.account) && repo.Installation() == nil
}

func (in *Installation) add(repos []*Repo) error {
	if other := find(repos, func(r *Repo) bool { return !in.couldAdd(r) }); other != nil {
		return fmt.Errorf("%s belongs to another account, or has the App already", other.fullName())
	}
	for _, repo := range repos {
		repo.installation.Store(in)
	}
	return nil
}
