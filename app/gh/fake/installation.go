package fake

import (
	"cmp"
	"context"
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
	account           string // empty for the default installation until it has a repository
	selected          bool   // as opposed to all of the account's repositories
	permissions       Permissions
	suspendedAt       time.Time
	unlimited         bool
	requests, uploads budget
}

// NewInstallation is what [GitHub.Install] is asked for.
type NewInstallation struct {
	// Account is an organisation. The App gets all the repositories that it has now and later.
	Account string
	// Permissions are those that the owner has approved: all of the App's if zero.
	Permissions Permissions
}

// Install installs the App on an account, and delivers installation.created.
// Nothing is sent for the pull requests that are already open.
func (g *GitHub) Install(ctx context.Context, asked NewInstallation) (*Installation, error) {
	in := &Installation{ID: g.newID(), github: g, account: asked.Account, permissions: cmp.Or(asked.Permissions, g.registration.Load().permissions)}
	return in, g.act(ctx, func() (Outgoing, error) {
		if !ownerName.MatchString(in.account) {
			return Outgoing{}, fmt.Errorf("install on %q: not a name that GitHub allows", in.account)
		}
		if other := g.installationOn(in.account); other != nil {
			return Outgoing{}, fmt.Errorf("%s has installation %d already; make its repositories with NewRepo, not CreateRepo", in.account, other.ID)
		}
		repos := filter(g.repos, func(r *Repo) bool { return strings.EqualFold(r.Owner, in.account) && r.Installation() == nil })
		setInstallation(repos, in)
		g.installations = append(g.installations, in)
		return in.event("created", repos), nil
	})
}

// Installation is the one that reaches the repository, or nil.
func (r *Repo) Installation() *Installation { return r.installation.Load() }

// RemoveRepos takes repositories out of the reach of every token, leaves the
// rest selected, and delivers installation_repositories.removed.
func (in *Installation) RemoveRepos(ctx context.Context, repos ...*Repo) error {
	return in.act(ctx, "remove repositories from", func() (Outgoing, error) {
		if other := find(repos, func(r *Repo) bool { return r.Installation() != in }); other != nil {
			return Outgoing{}, fmt.Errorf("%s is not in installation %d", other.fullName(), in.ID)
		}
		setInstallation(repos, nil)
		in.selected = true
		return in.reposEvent("removed", nil, repos), nil
	})
}

// Suspend delivers installation.suspend. From now on its
// tokens and minting get 403, and its repositories send no events.
func (in *Installation) Suspend(ctx context.Context) error {
	return in.act(ctx, "suspend", func() (Outgoing, error) {
		in.suspendedAt = now()
		return in.event("suspend", nil), nil
	})
}

// AcceptPermissions grants all that the App asks for to the tokens minted from
// now on, and delivers installation.new_permissions_accepted.
func (in *Installation) AcceptPermissions(ctx context.Context) error {
	return in.act(ctx, "accept the permissions of", func() (Outgoing, error) {
		in.permissions = in.github.registration.Load().permissions
		return in.event("new_permissions_accepted", nil), nil
	})
}

// Uninstall delivers installation.deleted. Its tokens get 401 from now on, and minting 404.
func (in *Installation) Uninstall(ctx context.Context) error {
	return in.act(ctx, "uninstall", func() (Outgoing, error) {
		g, repos := in.github, in.repos()
		setInstallation(repos, nil)
		g.installations = without(g.installations, in)
		return in.event("deleted", repos), nil
	})
}

func (in *Installation) act(ctx context.Context, verb string, change func() (Outgoing, error)) error {
	return in.github.act(ctx, func() (Outgoing, error) {
		if !in.exists() {
			return Outgoing{}, fmt.Errorf("%s installation %d: it is uninstalled", verb, in.ID)
		}
		return change()
	})
}

// act runs change with g.mu held, and then delivers its event, if it has one.
func (g *GitHub) act(ctx context.Context, change func() (Outgoing, error)) error {
	g.mu.Lock()
	e, err := change()
	g.mu.Unlock()
	if e.Event != "" {
		g.deliver(ctx, e)
	}
	return err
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

func (g *GitHub) findInstallation(id int64) *Installation {
	return find(g.installations, func(in *Installation) bool { return in.ID == id })
}

func (in *Installation) exists() bool { return slices.Contains(in.github.installations, in) }

func (in *Installation) repos() []*Repo {
	return filter(in.github.repos, func(r *Repo) bool { return r.Installation() == in })
}

func setInstallation(repos []*Repo, in *Installation) {
	for _, repo := range repos {
		repo.installation.Store(in)
	}
}
