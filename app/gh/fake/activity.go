package fake

import (
	"cmp"
	"net/http"
	"strings"
	"time"
)

// activityJSON is one move of a branch. It is the API's only record of who
// pushed, and has nothing about a fork's branches.
type activityJSON struct {
	ID        int64     `json:"id"`
	NodeID    string    `json:"node_id"`
	Ref       string    `json:"ref"`
	Before    string    `json:"before"`
	After     string    `json:"after"`
	Timestamp time.Time `json:"timestamp"`
	Type      string    `json:"activity_type"`
	Actor     userJSON  `json:"actor"`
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
	id := r.github.newID()
	r.activity = append(r.activity, activityJSON{
		id, nodeID("RA", id), u.ref, cmp.Or(u.before, zeroSHA), cmp.Or(u.after, zeroSHA), now(), kind, r.github.userJSON(u.by.login),
	})
}

func listActivity(c *call) (reply, error) {
	kind, kindErr := c.choice("activity_type", "push", "force_push", "branch_creation", "branch_deletion", "pr_merge", "merge_queue_merge")
	direction, directionErr := c.choice("direction", "asc", "desc")
	if err := cmp.Or(kindErr, directionErr); err != nil {
		return reply{}, err
	}
	ref, actor := c.query("ref"), c.query("actor")
	moves := filter(c.repo.activity, func(a activityJSON) bool {
		return (ref == "" || a.Ref == ref || a.Ref == branchRef(ref)) &&
			(actor == "" || strings.EqualFold(a.Actor.Login, actor)) && (kind == "" || a.Type == kind)
	})
	if direction != "asc" {
		moves = newestFirst(moves)
	}
	page, err := afterCursor(c, "after", moves, func(a activityJSON) int64 { return a.ID })
	return reply{http.StatusOK, page}, err
}
