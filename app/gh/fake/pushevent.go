package fake

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

const (
	maxPushCommits = 2048
	zeroSHA        = "0000000000000000000000000000000000000000"
)

type pushPayload struct {
	envelope
	Repository pushRepoJSON     `json:"repository"`
	Ref        string           `json:"ref"`
	Before     string           `json:"before"`
	After      string           `json:"after"`
	Created    bool             `json:"created"`
	Deleted    bool             `json:"deleted"`
	Forced     bool             `json:"forced"`
	BaseRef    *string          `json:"base_ref"`
	Compare    string           `json:"compare"`
	Commits    []pushCommitJSON `json:"commits"`
	HeadCommit *pushCommitJSON  `json:"head_commit"`
	Pusher     personJSON       `json:"pusher"`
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

type eventCommitJSON struct {
	ID        string     `json:"id"`
	TreeID    string     `json:"tree_id"`
	Message   string     `json:"message"`
	Timestamp time.Time  `json:"timestamp"`
	Author    personJSON `json:"author"`
	Committer personJSON `json:"committer"`
}

type pushCommitJSON struct {
	eventCommitJSON
	Distinct bool     `json:"distinct"`
	URL      string   `json:"url"`
	Added    []string `json:"added"`
	Removed  []string `json:"removed"`
	Modified []string `json:"modified"`
}

func (c commitJSON) inEvent() eventCommitJSON {
	return eventCommitJSON{c.SHA, c.Commit.Tree.SHA, c.Commit.Message, c.Commit.Committer.Date, c.Commit.Author.personJSON, c.Commit.Committer.personJSON}
}

func (r *Repo) emitPush(u refUpdate) error {
	payload := pushPayload{
		envelope:   r.envelope("", u.by.login),
		Repository: pushRepoJSON{r.json(), r.createdAt.Unix(), now().Unix()},
		Ref:        u.ref, Before: cmp.Or(u.before, zeroSHA), After: cmp.Or(u.after, zeroSHA),
		Created: u.before == "", Deleted: u.after == "", Forced: r.isForced(u),
		Commits: []pushCommitJSON{}, Pusher: personJSON{u.by.login, u.by.login + emailDomain},
	}
	payload.Compare = r.webURL("/compare/%.12s...%.12s", payload.Before, payload.After)
	if !payload.Deleted {
		pushed, err := r.pushedCommits(u)
		if err != nil {
			return err
		}
		commits, err := r.describeChanges(append(slices.Clone(pushed), u.after))
		if err != nil {
			return err
		}
		payload.Commits = convert(pushed, func(sha string) pushCommitJSON { return *commits[sha] })
		payload.HeadCommit = commits[u.after]
	}
	r.emit("push", "", payload)
	return nil
}

// pushedCommits are, for a new ref, those that the default branch lacks.
func (r *Repo) pushedCommits(u refUpdate) ([]string, error) {
	known := u.before
	if known == "" && u.ref != branchRef(r.defaultBranch) {
		known = r.history.tip(r.defaultBranch)
	}
	pushed, err := r.history.commitsBetween(known, u.after)
	return lastOf(pushed, maxPushCommits), err
}

// describeChanges returns the commits by SHA, each with the paths that differ from its first parent.
func (r *Repo) describeChanges(shas []string) (map[string]*pushCommitJSON, error) {
	described, err := r.describeCommits(shas)
	if err != nil {
		return nil, err
	}
	commits := make(map[string]*pushCommitJSON, len(described))
	var pairs []byte
	for sha, c := range described {
		commits[sha] = &pushCommitJSON{c.inEvent(), true, c.HTMLURL, []string{}, []string{}, []string{}}
		pairs = append(pairs, sha...)
		if len(c.Parents) > 0 {
			pairs = append(pairs, " "+c.Parents[0].SHA...)
		}
		pairs = append(pairs, '\n')
	}
	out, err := r.git.output(context.Background(), pairs, "diff-tree", "--stdin", "-r", "-z", "--root", "--name-status", "--no-renames")
	if err != nil {
		return nil, err
	}
	// Each SHA is followed by pairs of a status letter and a path.
	var commit *pushCommitJSON
	for fields := strings.Split(string(out), "\x00"); len(fields) > 1; {
		if next, isSHA := commits[fields[0]]; isSHA {
			commit, fields = next, fields[1:]
			continue
		}
		switch path := fields[1]; fields[0] {
		case "A":
			commit.Added = append(commit.Added, path)
		case "D":
			commit.Removed = append(commit.Removed, path)
		default:
			commit.Modified = append(commit.Modified, path)
		}
		fields = fields[2:]
	}
	return commits, nil
}
