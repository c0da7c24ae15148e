package fake

import "cmp"

const zeroSHA = "0000000000000000000000000000000000000000"

// pushPayload lists no commits, since the App reads none.
type pushPayload struct {
	envelope
	Repository pushRepoJSON `json:"repository"`
	Ref        string       `json:"ref"`
	Before     string       `json:"before"`
	After      string       `json:"after"`
	Created    bool         `json:"created"`
	Deleted    bool         `json:"deleted"`
	Forced     bool         `json:"forced"`
	BaseRef    *string      `json:"base_ref"`
	Compare    string       `json:"compare"`
	Commits    [0]struct{}  `json:"commits"`
	HeadCommit *struct{}    `json:"head_commit"`
	Pusher     personJSON   `json:"pusher"`
}

// pushRepoJSON has the Unix timestamps that only push events use.
type pushRepoJSON struct {
	repoJSON
	CreatedAt int64 `json:"created_at"`
	PushedAt  int64 `json:"pushed_at"`
}

type personJSON struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

func (r *Repo) emitPush(u refUpdate) {
	payload := pushPayload{
		envelope:   r.envelope("", u.by.login),
		Repository: pushRepoJSON{r.json(), r.createdAt.Unix(), now().Unix()},
		Ref:        u.ref, Before: cmp.Or(u.before, zeroSHA), After: cmp.Or(u.after, zeroSHA),
		Created: u.before == "", Deleted: u.after == "", Forced: r.isForced(u),
		Pusher: personJSON{u.by.login, u.by.login + emailDomain},
	}
	payload.Compare = r.webURL("/compare/%.12s...%.12s", payload.Before, payload.After)
	r.emit("push", "", payload)
}
