package fake

import (
	"net/http"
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
	Object struct {
		Type string `json:"type"`
		SHA  string `json:"sha"`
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
	out := refJSON{Ref: ref}
	out.Object.Type, out.Object.SHA = "commit", sha
	return reply{http.StatusOK, out}, nil
}
