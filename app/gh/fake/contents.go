package fake

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
)

const (
	maxInlineContentBytes = 1 << 20
	base64LineLength      = 60
	// maxCompareLines stands for the time after which GitHub gives up on a diff.
	maxCompareLines = 100_000
)

var (
	errEmptyRepo   = refuse(http.StatusConflict, "Git Repository is empty.")
	errDiffTooSlow = &apiError{
		status: http.StatusUnprocessableEntity, message: "Server Error: Sorry, this diff is taking too long to generate.",
		fields:   []fieldError{{Resource: "Comparison", Field: "diff", Code: "not_available"}},
		injected: true, // It is no fault of the client's.
	}
)

// ownRef is empty for a ref that is missing, or said to be in a fork.
func (r *Repo) ownRef(ref string) string {
	if branch, isBranch := strings.CutPrefix(ref, branchPrefix); isBranch && r.isForkBranch(branch) {
		return ""
	}
	return r.history.refs[ref]
}

func getRef(c *call) (any, error) {
	ref := "refs/" + c.req.PathValue("ref")
	sha := c.repo.ownRef(ref)
	switch {
	case len(c.repo.history.refs) == 0:
		return nil, errEmptyRepo
	case sha == "":
		return nil, errNotFound
	}
	return object{"ref": ref, "object": object{"type": "commit", "sha": sha}}, nil
}

func compareCommits(c *call) (any, error) {
	history := c.repo.history
	baseRef, headRef, _ := strings.Cut(c.req.PathValue("basehead"), "...")
	base, baseFound := history.resolve(baseRef)
	head, headFound := history.resolve(headRef)
	if !baseFound || !headFound {
		return nil, errNotFound
	}
	mergeBase, related := history.mergeBase(base, head)
	if !related {
		return nil, refuse(http.StatusNotFound, fmt.Sprintf("No common ancestor between %s and %s.", baseRef, headRef))
	}
	files, err := c.repo.diff(mergeBase, head, contextLines)
	lines := 0
	for _, file := range files {
		lines += file.Changes
	}
	if lines > maxCompareLines {
		return nil, errDiffTooSlow
	}
	return object{"merge_base_commit": object{"sha": mergeBase}}, err
}

// getContents answers with a file, or with an array for a directory. That has no entries, since the App reads none.
func getContents(c *call) (any, error) {
	r, name := c.repo, c.req.PathValue("path")
	rev := cmp.Or(c.query("ref"), branchRef(r.defaultBranch))
	sha, found := r.history.resolve(rev)
	switch {
	case len(r.history.refs) == 0:
		return nil, refuse(http.StatusNotFound, "This repository is empty.")
	case !found:
		return nil, refuse(http.StatusNotFound, "No commit found for the ref "+rev)
	}
	entry, err := r.entryAt(sha, name)
	switch {
	case err != nil:
		return nil, err
	case entry.mode == directoryMode:
		return []object{}, nil
	case entry.mode == submoduleMode:
		return object{"type": "submodule"}, nil
	case entry.mode == symlinkMode:
		// A link to a file of the repository answers as that file.
		target := string(entry.content)
		if entry, _ = r.entryAt(sha, path.Join(path.Dir(name), target)); !entry.isFile() || path.IsAbs(target) {
			return object{"type": "symlink", "target": target}, nil
		}
	}
	if len(entry.content) > maxInlineContentBytes {
		return object{"type": "file", "encoding": "none", "content": ""}, nil
	}
	lines := slices.Collect(slices.Chunk(base64.StdEncoding.AppendEncode(nil, entry.content), base64LineLength))
	return object{"type": "file", "encoding": "base64", "content": string(bytes.Join(append(lines, nil), []byte("\n")))}, nil
}

// treeEntry has content only if it is a file or a symbolic link.
type treeEntry struct {
	mode    string
	content []byte
}

func (e treeEntry) isFile() bool { return e.mode == regularMode || e.mode == executableMode }

func (r *Repo) entryAt(commit, name string) (entry treeEntry, err error) {
	if !isTreePath(name) {
		return entry, errNotFound
	}
	record, err := r.git.run("ls-tree", commit, "--", ":(literal)"+name)
	if record == "" {
		return entry, cmp.Or(err, errNotFound)
	}
	if entry.mode, _, _ = strings.Cut(record, " "); entry.isFile() || entry.mode == symlinkMode {
		entry.content, err = r.ReadFile(commit, name)
	}
	return entry, err
}
