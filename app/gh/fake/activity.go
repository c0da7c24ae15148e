package fake

import (
	"cmp"
	"net/http"
)

// activityJSON is one move of a branch. It is the API's only record of who
// pushed, and has nothing about a fork's branches.
type activityJSON struct {
	ID    int64    `json:"id"`
	Ref   string   `json:"ref"`
	Type  string   `json:"activity_type"`
	Actor userJSON `json:"actor"`
}

func (r *Repo) recordActivity(u refUpdate) {
	kind := cmp.Or(u.by.activity, "push")
	switch {
	case u.before == "":
		kind = "branch_creation"
	case u.after == "":
		kind = "branch_deletion"
	case r.isForced(u):
		kind = "force_push"
	}
	r.activity = append(r.activity, activityJSON{r.github.newID(), u.ref, kind, r.github.userJSON(u.by.login)})
}

func listActivity(c *call) (reply, error) {
	ref := c.query("ref")
	moves := newestFirst(filter(c.repo.activity, func(a activityJSON) bool { return ref == "" || a.Ref == ref || a.Ref == branchRef(ref) }))
	page, err := afterCursor(c, "after", moves, func(a activityJSON) int64 { return a.ID })
	return reply{http.StatusOK, page}, err
}
