package fake

import (
	"errors"
	"fmt"
	"os/exec"
)

// history answers questions about refs and ancestry, mostly without starting
// git: every ref moves through it, and what is true of commits stays true.
// It is guarded by Repo.mu.
type history struct {
	git        gitDir
	refs       map[string]string
	commits    map[string]bool
	mergeBases map[commitPair]string
}

type commitPair struct{ base, head string }

func newHistory(git gitDir) history {
	return history{git, map[string]string{}, map[string]bool{}, map[commitPair]string{}}
}

// tip is empty if there is no such branch.
func (h history) tip(branch string) string { return h.refs[branchRef(branch)] }

// resolve finds the commit that rev names.
func (h history) resolve(rev string) (sha string, found bool) {
	if h.commits[rev] {
		return rev, true
	}
	for _, prefix := range []string{"", "refs/", branchPrefix} {
		if sha, found := h.refs[prefix+rev]; found {
			return sha, true
		}
	}
	if sha, found = h.git.resolve(rev); found {
		h.commits[sha] = true
	}
	return sha, found
}

func (h history) hasCommit(sha string) bool {
	resolved, found := h.resolve(sha)
	return found && resolved == sha
}

// note records where git has moved a ref. An empty sha means that it is deleted.
func (h history) note(ref, sha string) {
	if sha == "" {
		delete(h.refs, ref)
		return
	}
	h.refs[ref], h.commits[sha] = sha, true
}

// noteChild saves asking git how a new commit relates to its parent.
func (h history) noteChild(parent, child string) { h.mergeBases[commitPair{parent, child}] = parent }

// mergeBase takes two SHAs.
func (h history) mergeBase(base, head string) (sha string, found bool) {
	if base == head {
		return base, true
	}
	pair := commitPair{base, head}
	if sha, found := h.mergeBases[pair]; found {
		return sha, true
	}
	sha, err := h.git.run("merge-base", base, head)
	if err != nil {
		return "", false
	}
	h.mergeBases[pair] = sha
	return sha, true
}

func (h history) isAncestor(ancestor, head string) bool {
	mergeBase, _ := h.mergeBase(ancestor, head)
	return mergeBase == ancestor
}

var errConflict = errors.New("it conflicts with its base")

// combine makes a commit with these parents that holds the changes of both base and head.
func (h history) combine(base, head, by, message string, parents ...string) (sha string, err error) {
	tree, err := h.git.run("merge-tree", "--write-tree", base, head)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && exit.ExitCode() == 1 {
		return "", errConflict
	}
	if err != nil {
		return "", fmt.Errorf("merging needs git 2.38 or later: %w", err)
	}
	args := []string{"-c", "user.name=" + by, "-c", "user.email=" + by + emailDomain, "commit-tree", tree, "-m", message}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	if sha, err = h.git.run(args...); err != nil {
		return "", err
	}
	h.noteChild(base, sha)
	return sha, nil
}
