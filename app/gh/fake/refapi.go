package fake

import (
	"net/http"
	"slices"
	"strings"
)

var errEmptyRepo = refuse(http.StatusConflict, "Git Repository is empty.")

// ownRef is empty for a ref that is missing, or said to be in a fork.
func (r *Repo) ownRef(ref string) string {
	if branch, isBranch := strings.CutPrefix(ref, branchPrefix); isBranch && r.isForkBranch(branch) {
		return ""
	}
	return r.history.refs[ref]
}

type refJSON struct {
	Ref    string `json:"ref"`
	NodeID string `json:"node_id"`
	URL    string `json:"url"`
	Object struct {
		Type string `json:"type"`
		SHA  string `json:"sha"`
		URL  string `json:"url"`
	} `json:"object"`
}

func getRef(c *call) (reply, error) {
	r, ref := c.repo, "refs/"+c.req.PathValue("ref")
	sha := r.ownRef(ref)
	switch {
	case len(r.history.refs) == 0:
		return reply{}, errEmptyRepo
	case sha == "":
		return reply{}, errNotFound
	}
	out := refJSON{Ref: ref, NodeID: nodeID("REF", r.ID), URL: r.apiURL("/git/%s", ref)}
	out.Object.Type, out.Object.SHA, out.Object.URL = "commit", sha, r.apiURL("/git/commits/%s", sha)
	return reply{http.StatusOK, out}, nil
}

type branchTipJSON struct {
	Name      string     `json:"name"`
	Commit    commitJSON `json:"commit"`
	Protected bool       `json:"protected"`
}

func getBranch(c *call) (reply, error) {
	name := c.req.PathValue("branch")
	sha := c.repo.ownRef(branchRef(name))
	if sha == "" {
		return reply{}, refuse(http.StatusNotFound, "Branch not found")
	}
	commits, err := c.repo.describeCommits([]string{sha})
	return reply{http.StatusOK, branchTipJSON{name, commits[sha], c.repo.requiredCheck != ""}}, err
}

// underCommit routes by suffix, since the ref before it may hold slashes.
func underCommit(c *call) (reply, error) {
	path := c.req.PathValue("refAndSuffix")
	needs, next, ref := readContents, getCommit, path
	if before, found := strings.CutSuffix(path, "/check-runs"); found {
		needs, next, ref = readChecks, listCheckRuns, before
	} else if before, found := strings.CutSuffix(path, "/pulls"); found {
		needs, next, ref = readPulls, listCommitPulls, before
	}
	return inRepo(needs, func(c *call) (reply, error) {
		sha, found := c.repo.history.resolve(ref)
		if !found {
			return reply{}, noCommit(ref)
		}
		return next(c, sha)
	})(c)
}

func getCommit(c *call, sha string) (reply, error) {
	if strings.HasSuffix(c.req.Header.Get("Accept"), ".sha") {
		return reply{http.StatusOK, rawBody(sha)}, nil
	}
	commits, err := c.repo.describeCommits([]string{sha})
	return reply{http.StatusOK, commits[sha]}, err
}

// listCommitPulls never finds a fork's pull request, nor one that was closed unmerged.
func listCommitPulls(c *call, sha string) (reply, error) {
	var pulls []*Pull
	for _, p := range c.repo.pulls {
		if p.forkID != 0 || !p.isOpen() && p.mergedBy == "" {
			continue
		}
		commits, err := p.commitsTo(p.shownHead())
		if err != nil {
			return reply{}, err
		}
		if slices.Contains(commits, sha) {
			pulls = append(pulls, p)
		}
	}
	return listReply(c, pulls, (*Pull).shownJSON)
}
