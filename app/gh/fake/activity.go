package fake

import "cmp"

const zeroSHA = "0000000000000000000000000000000000000000"

// activityJSON is one move of a branch. It is the API's only record of who
// pushed, and has nothing about a fork's branches.
type activityJSON struct {
	ID    int64    `json:"id"`
	Ref   string   `json:"ref"`
	Type  string   `json:"activity_type"`
	Actor userJSON `json:"actor"`
}

// announce records a move of a branch. Unless that is quiet, it emits push, and
// asks for checks on a commit that has no suite yet. The push lists no commits, since the App reads none.
func (r *Repo) announce(u refUpdate) {
	kind, ref := "push", branchRef(u.branch)
	switch {
	case u.before == "":
		kind = "branch_creation"
	case u.after == "":
		kind = "branch_deletion"
	case !r.history.isAncestor(u.before, u.after):
		kind = "force_push"
	}
	r.activity = append(r.activity, activityJSON{r.github.newID(), ref, kind, userOf(u.by.login)})
	if u.by.quiet {
		return
	}
	before, after, repo := cmp.Or(u.before, zeroSHA), cmp.Or(u.after, zeroSHA), r.json()
	repo["created_at"], repo["pushed_at"] = r.createdAt.Unix(), now().Unix() // Only push events have Unix timestamps.
	r.emit("push", u.by.login, object{
		"repository": repo, "ref": ref, "before": before, "after": after, "compare": r.webURL("/compare/%.12s...%.12s", before, after),
		"created": u.before == "", "deleted": u.after == "", "forced": kind == "force_push",
		"base_ref": nil, "commits": []object{}, "head_commit": nil, "pusher": object{"name": u.by.login, "email": u.by.login + emailDomain},
	})
	if u.after != "" && r.suites[suiteKey{appID, u.after}] == 0 {
		r.emitSuite("requested", u.by.login, u.after, u.branch)
	}
}

func listActivity(c *call) (any, error) {
	ref := c.query("ref")
	moves := newestFirst(filter(c.repo.activity, func(a activityJSON) bool { return ref == "" || a.Ref == ref || a.Ref == branchRef(ref) }))
	return afterCursor(c, "after", moves, func(a activityJSON) int64 { return a.ID })
}
