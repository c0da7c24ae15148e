package fake

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
)

const (
	maxInlineContentBytes = 1 << 20
	maxDirectoryEntries   = 1000
	base64LineLength      = 60
)

type contentJSON struct {
	Type     string  `json:"type"`
	Name     string  `json:"name"`
	Path     string  `json:"path"`
	SHA      string  `json:"sha"`
	Size     int     `json:"size"`
	Encoding string  `json:"encoding,omitempty"`
	Content  *string `json:"content,omitempty"`
	Target   string  `json:"target,omitempty"`
}

var contentTypes = map[string]string{
	regularMode: "file", executableMode: "file", symlinkMode: "symlink", "040000": "dir", "160000": "submodule",
}

// getContents answers with a file, or with an array for a directory.
func getContents(c *call) (reply, error) {
	r, name := c.repo, cmp.Or(strings.TrimSuffix(c.req.PathValue("path"), "/"), ".")
	rev := cmp.Or(c.query("ref"), branchRef(r.defaultBranch))
	sha, found := r.history.resolve(rev)
	switch {
	case len(r.history.refs) == 0:
		return reply{}, refuse(http.StatusNotFound, "This repository is empty.")
	case !found:
		return reply{}, refuse(http.StatusNotFound, "No commit found for the ref "+rev)
	}
	entry, err := r.entryAt(sha, name)
	if err != nil {
		return reply{}, err
	}
	switch entry.Type {
	case "dir":
		entries, err := r.listTree(sha, name+"/")
		return reply{http.StatusOK, firstOf(entries, maxDirectoryEntries)}, err
	case "submodule":
		return reply{http.StatusOK, entry}, nil
	}
	content, err := r.readBlob(entry)
	if err == nil && entry.Type == "symlink" {
		// A link to a file of the repository answers as that file.
		target, _ := r.entryAt(sha, path.Join(path.Dir(name), string(content))) // zero if there is none
		if target.Type != "file" || path.IsAbs(string(content)) {
			entry.Target = string(content)
			return reply{http.StatusOK, entry}, nil
		}
		entry = target
		content, err = r.readBlob(entry)
	}
	return reply{http.StatusOK, entry.with(content)}, err
}

// with leaves the content of a large file empty.
func (e contentJSON) with(content []byte) contentJSON {
	if len(content) > maxInlineContentBytes {
		e.Encoding, e.Content = "none", new("")
		return e
	}
	var wrapped strings.Builder
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, content), base64LineLength) {
		wrapped.Write(line)
		wrapped.WriteByte('\n')
	}
	e.Encoding, e.Content = "base64", new(wrapped.String())
	return e
}

func (r *Repo) readBlob(entry contentJSON) ([]byte, error) {
	return r.git.output(context.Background(), nil, "cat-file", "blob", entry.SHA)
}

func (r *Repo) entryAt(commit, name string) (contentJSON, error) {
	if name == "." {
		return contentJSON{Type: "dir"}, nil
	}
	if !fs.ValidPath(name) || strings.ContainsRune(name, 0) {
		return contentJSON{}, errNotFound
	}
	entries, err := r.listTree(commit, name)
	if len(entries) == 0 {
		return contentJSON{}, cmp.Or(err, errNotFound)
	}
	return entries[0], nil
}

// listTree returns the entry at name, or those inside it if name ends in a slash.
func (r *Repo) listTree(commit, name string) ([]contentJSON, error) {
	out, err := r.git.run("ls-tree", "-z", "--long", commit, "--", ":(literal)"+strings.TrimPrefix(name, "./"))
	if err != nil {
		return nil, err
	}
	entries := []contentJSON{}
	for record := range strings.FieldsFuncSeq(out, func(c rune) bool { return c == 0 }) {
		facts, entryPath, _ := strings.Cut(record, "\t")
		var mode, kind, sha, size string
		if _, err := fmt.Sscan(facts, &mode, &kind, &sha, &size); err != nil {
			return nil, fmt.Errorf("git ls-tree printed %q: %w", record, err)
		}
		entries = append(entries, contentJSON{
			Type: contentTypes[mode], Name: path.Base(entryPath), Path: entryPath, SHA: sha, Size: positiveOr(size, 0),
		})
	}
	return entries, nil
}
