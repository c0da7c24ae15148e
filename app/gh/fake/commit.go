package fake

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

const (
	regularMode    = "100644"
	executableMode = "100755"
	symlinkMode    = "120000"
)

// File is what a commit does to one path.
type File struct {
	Content    []byte
	Executable bool
	// Delete removes the path.
	Delete bool
	// SymlinkTo makes the path a symbolic link with this target.
	SymlinkTo string
}

// Text is an ordinary file with this content.
func Text(content string) File { return File{Content: []byte(content)} }

// Commit pushes a commit that changes these paths and keeps the rest. A new
// branch starts from main, or from nothing while there is no main. Open pull
// requests from the branch get a synchronize event.
func (r *Repo) Commit(ctx context.Context, branch, message string, files map[string]File) (sha string, err error) {
	err = r.act(ctx, func() (events []event, err error) {
		sha, events, err = r.commit(branch, message, files)
		return events, err
	})
	if err != nil {
		return "", fmt.Errorf("commit to %s: %w", branch, err)
	}
	return sha, nil
}

// Import force-pushes a commit of a local repository, with its history, to a
// branch. It changes nothing there and runs none of its hooks. Open pull
// requests from the branch get a synchronize event.
func (r *Repo) Import(ctx context.Context, localRepoDir, rev, branch string) (sha string, err error) {
	err = r.act(ctx, func() ([]event, error) {
		if err := r.checkBranchName(branch); err != nil {
			return nil, err
		}
		if sha, err = r.fetchLocal(ctx, localRepoDir, rev, branch); err != nil {
			return nil, err
		}
		return r.branchMoved(branch, sha)
	})
	if err != nil {
		return "", fmt.Errorf("import %s from %s: %w", rev, localRepoDir, err)
	}
	return sha, nil
}

func (r *Repo) fetchLocal(ctx context.Context, dir, rev, branch string) (sha string, err error) {
	// dir may be a subdirectory or a linked work tree, which git cannot fetch from.
	source, err := gitDir(dir).run("rev-parse", "--absolute-git-dir")
	if err != nil {
		return "", err
	}
	sha, found := gitDir(dir).resolve(rev)
	if !found {
		return "", fmt.Errorf("%q does not name a commit", rev)
	}
	_, err = r.git.output(ctx, nil, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow",
		source, "+"+sha+":"+branchRef(branch))
	return sha, err
}

func (r *Repo) commit(branch, message string, files map[string]File) (sha string, events []event, err error) {
	if err := r.checkBranchName(branch); err != nil {
		return "", nil, err
	}
	parent, found := r.git.resolve(branchRef(branch))
	if !found {
		parent, found = r.git.resolve(branchRef(defaultBranch))
	}

	// One fast-import stream, because a process for each of 3000 files is slow.
	var stream bytes.Buffer
	fmt.Fprintf(&stream, "commit %s\nmark :1\ncommitter %s <%[2]s@example.com> %d +0000\ndata %d\n%s\n",
		branchRef(branch), contributor, now().Unix(), len(message), message)
	if found {
		fmt.Fprintf(&stream, "from %s\n", parent)
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := writeFileChange(&stream, path, files[path]); err != nil {
			return "", nil, err
		}
	}
	stream.WriteString("\nget-mark :1\n")
	out, err := r.git.output(context.Background(), stream.Bytes(), "fast-import", "--quiet")
	if err != nil {
		return "", nil, err
	}
	sha = string(bytes.TrimSpace(out))
	events, err = r.branchMoved(branch, sha)
	return sha, events, err
}

var pathQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func writeFileChange(stream *bytes.Buffer, path string, file File) error {
	if !fs.ValidPath(path) || path == "." || strings.ContainsRune(path, 0) || strings.Contains("/"+strings.ToLower(path)+"/", "/.git/") {
		return fmt.Errorf("%q is not a path that git can hold", path)
	}
	quoted := `"` + pathQuoter.Replace(path) + `"`
	mode, content := regularMode, file.Content
	switch {
	case file.Delete:
		fmt.Fprintf(stream, "D %s\n", quoted)
		return nil
	case file.SymlinkTo != "":
		mode, content = symlinkMode, []byte(file.SymlinkTo)
	case file.Executable:
		mode = executableMode
	}
	fmt.Fprintf(stream, "M %s inline %s\ndata %d\n%s\n", mode, quoted, len(content), content)
	return nil
}

func (r *Repo) checkBranchName(branch string) error {
	if _, err := r.git.run("check-ref-format", branchRef(branch)); err != nil {
		return fmt.Errorf("%q is not a branch name", branch)
	}
	return nil
}

// branchMoved brings the branch's open pull requests up to date. Those that
// only target it get no event, as on GitHub.
func (r *Repo) branchMoved(branch, sha string) ([]event, error) {
	var events []event
	for _, p := range r.pulls {
		if !p.isOpen() || p.headBranch != branch || p.headSHA == sha {
			continue
		}
		before := p.headSHA
		if err := p.moveHead(sha); err != nil {
			return nil, err
		}
		payload, err := p.payload("synchronize")
		if err != nil {
			return nil, err
		}
		payload.Before, payload.After = before, sha
		events = append(events, payload.event())
	}
	return events, nil
}
