package fake

import (
	"bytes"
	"cmp"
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
	submoduleMode  = "160000"
	directoryMode  = "040000"
)

// File is what a commit does to one path.
type File struct {
	Content    []byte
	Executable bool
	// Delete removes the path.
	Delete bool
	// SymlinkTo makes the path a symbolic link with this target.
	SymlinkTo string
	// SubmoduleAt makes the path a submodule at this commit.
	SubmoduleAt string
}

// Text is an ordinary file with this content.
func Text(content string) File { return File{Content: []byte(content)} }

// quietly is how Commit, Import and ApplySuggestions push.
var quietly = mover{login: contributor, quiet: true}

// Commit pushes a commit that changes these paths and keeps the rest. A new
// branch starts from the default branch, or from nothing while there is none.
// Open pull requests from the branch get a synchronize event. It sends no push
// event: [Repo.Push] does.
func (r *Repo) Commit(ctx context.Context, branch, message string, files map[string]File) (sha string, err error) {
	return r.push(ctx, Push{Branch: branch, Message: message, Files: files}, quietly)
}

// Import force-pushes a commit of a local repository, with its history, to a
// branch. It changes nothing there and runs none of its hooks. Open pull
// requests from the branch get a synchronize event.
func (r *Repo) Import(ctx context.Context, localRepoDir, rev, branch string) (sha string, err error) {
	err = r.act(ctx, fmt.Sprintf("import %s from %s", rev, localRepoDir), func() error {
		if err := r.checkBranchName(branch); err != nil {
			return err
		}
		if sha, err = r.fetchLocal(ctx, localRepoDir, rev, branch); err != nil {
			return err
		}
		return r.branchMoved(branch, sha, quietly)
	})
	return sha, err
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

// parentFor is empty for the first commit of a repository.
func (r *Repo) parentFor(push Push) (string, error) {
	if push.Onto == "" {
		return cmp.Or(r.history.tip(push.Branch), r.history.tip(r.defaultBranch)), nil
	}
	sha, found := r.history.resolve(push.Onto)
	if !found {
		return "", fmt.Errorf("%q does not name a commit", push.Onto)
	}
	return sha, nil
}

func (r *Repo) commit(push Push, by mover) (sha string, err error) {
	parent, err := r.parentFor(push)
	if err := cmp.Or(err, r.checkBranchName(push.Branch)); err != nil {
		return "", err
	}

	// One fast-import stream, because a process for each of 3000 files is slow.
	var stream bytes.Buffer
	author := cmp.Or(push.Author, by.login)
	fmt.Fprintf(&stream, "commit %s\nmark :1\ncommitter %s <%s> %d +0000\ndata %d\n%s\n",
		branchRef(push.Branch), author, author+emailDomain, now().Unix(), len(push.Message), push.Message)
	if parent != "" {
		fmt.Fprintf(&stream, "from %s\n", parent)
	}
	for _, path := range slices.Sorted(maps.Keys(push.Files)) {
		if err := writeFileChange(&stream, path, push.Files[path]); err != nil {
			return "", err
		}
	}
	stream.WriteString("\nget-mark :1\n")
	out, err := r.git.output(context.Background(), stream.Bytes(), "fast-import", "--quiet", "--force")
	if err != nil {
		return "", err
	}
	sha = string(bytes.TrimSpace(out))
	r.history.noteChild(parent, sha)
	return sha, r.branchMoved(push.Branch, sha, by)
}

func isTreePath(path string) bool {
	return fs.ValidPath(path) && path != "." && !strings.ContainsRune(path, 0) && !strings.Contains("/"+strings.ToLower(path)+"/", "/.git/")
}

var pathQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func writeFileChange(stream *bytes.Buffer, path string, file File) error {
	if !isTreePath(path) {
		return fmt.Errorf("%q is not a path that git can hold", path)
	}
	quoted := `"` + pathQuoter.Replace(path) + `"`
	mode, content := regularMode, file.Content
	switch {
	case file.Delete:
		fmt.Fprintf(stream, "D %s\n", quoted)
		return nil
	case file.SubmoduleAt != "":
		fmt.Fprintf(stream, "M %s %s %s\n", submoduleMode, file.SubmoduleAt, quoted)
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
	if r.history.tip(branch) != "" {
		return nil
	}
	if _, err := r.git.run("check-ref-format", branchRef(branch)); err != nil {
		return fmt.Errorf("%q is not a branch name", branch)
	}
	return nil
}
