package fake

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
)

// SetPublic changes who can see the repository, and delivers repository.publicized or privatized.
func (r *Repo) SetPublic(ctx context.Context, public bool) error {
	return r.act(ctx, "change the visibility", func() error {
		action := "privatized"
		if public {
			action = "publicized"
		}
		if r.public.Swap(public) != public {
			r.emit("repository", r.Owner, object{"action": action})
		}
		return nil
	})
}

// SetArchived changes what the API says of the repository.
func (r *Repo) SetArchived(archived bool) { r.archived.Store(archived) }

// Rename delivers repository.renamed. Name stays the first name, from which the API redirects.
func (r *Repo) Rename(ctx context.Context, name string) error {
	if !isRepoName(name) || r.github.findRepo(r.Owner, name) != nil {
		return fmt.Errorf("rename %s to %q: not a free name that GitHub allows", r.fullName(), name)
	}
	return r.act(ctx, "rename", func() error {
		r.renamedTo.Store(&name)
		r.emit("repository", r.Owner, object{"action": "renamed"})
		return nil
	})
}

func (r *Repo) currentName() string { return cmp.Or(orZero(r.renamedTo.Load()), r.Name) }

func (c *call) redirectToNewName() error {
	_, rest, _ := strings.Cut(c.req.URL.RequestURI(), "/repos/"+c.req.PathValue("owner")+"/"+c.req.PathValue("repo"))
	c.header.Set("Location", c.repo.apiURL("%s", rest))
	if c.req.Method == http.MethodGet {
		return refuse(http.StatusMovedPermanently, "Moved Permanently")
	}
	return refuse(http.StatusTemporaryRedirect, "Moved Permanently")
}
