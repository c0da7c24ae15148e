package fake

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// SetPublic changes who can see the repository, and delivers repository.publicized or privatized.
func (r *Repo) SetPublic(ctx context.Context, public bool) error {
	return r.act(ctx, func() error {
		action := "privatized"
		if public {
			action = "publicized"
		}
		if r.public.Swap(public) != public {
			r.emit("repository", action, r.envelope(action, r.Owner))
		}
		return nil
	})
}

// Rename delivers repository.renamed. Name stays the first name, from which the API redirects.
func (r *Repo) Rename(ctx context.Context, name string) error {
	if !isRepoName(name) || r.github.findRepo(r.Owner, name) != nil {
		return fmt.Errorf("rename %s to %q: not a free name that GitHub allows", r.fullName(), name)
	}
	return r.act(ctx, func() error {
		r.renamedTo.Store(&name)
		r.emit("repository", "renamed", r.envelope("renamed", r.Owner))
		return nil
	})
}

func (r *Repo) currentName() string {
	if name := r.renamedTo.Load(); name != nil {
		return *name
	}
	return r.Name
}

func (c *call) redirectIfRenamed() (reply, bool) {
	asked := c.req.PathValue("repo")
	if strings.EqualFold(asked, c.repo.currentName()) {
		return reply{}, false
	}
	_, rest, _ := strings.Cut(c.req.URL.RequestURI(), "/repos/"+c.req.PathValue("owner")+"/"+asked)
	c.header.Set("Location", c.repo.apiURL("%s", rest))
	if c.req.Method == http.MethodGet {
		return reply{status: http.StatusMovedPermanently}, true
	}
	return reply{status: http.StatusTemporaryRedirect}, true
}
