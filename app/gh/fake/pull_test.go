package fake_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

func TestBaseSHAIsNeitherMergeBaseNorTip(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	head := w.commit(t, "feature", source, numbered(40, 10))
	atOpening := w.commit(t, "main", "before.txt", "before\n")
	must(w.repo.OpenPull(ctx, "main", "feature", "Change a line"))
	w.commit(t, "main", "after.txt", "after\n")

	pull := got(w.client.PullRequests.Get(ctx, owner, name, 1))
	equal(t, "base.sha", pull.GetBase().GetSHA(), atOpening)

	comparison := got(w.client.Repositories.CompareCommits(ctx, owner, name, "main", head, nil))
	equal(t, "merge base", comparison.MergeBaseCommit.GetSHA(), w.mainSHA)
	equal(t, "unknown ref", w.send(t, "GET", repoPath+"/compare/main...nowhere", nil).status, 404)
	equal(t, "two dots", w.send(t, "GET", repoPath+"/compare/main..feature", nil).status, 404)
}

func TestPullFiles(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	const odd = "odd \"name\" é.txt"
	must(w.repo.Commit(ctx, "main", "Base", map[string]fake.File{
		"gone.txt": fake.Text("gone\n"), "link": fake.Text("file\n"), "old.txt": fake.Text("moved as it is\n"), "run.sh": fake.Text("true\n"),
	}))
	must(w.repo.Commit(ctx, "feature", "Everything", map[string]fake.File{
		"gone.txt": {Delete: true}, "image.png": fake.Text("\x00\x01"), "link": {SymlinkTo: "target"},
		"old.txt": {Delete: true}, "new.txt": fake.Text("moved as it is\n"),
		odd: fake.Text("diff --git a/x b/x\n@@ -1 +1 @@"), "run.sh": {Content: []byte("true\n"), Executable: true},
		source: {Delete: true}, "src/main.ts": fake.Text(numbered(40, 1)),
		"tall.txt": fake.Text(strings.Repeat("x\n", 20001)), "wide.txt": fake.Text(strings.Repeat("x", 500_000) + "\n"),
	}))
	must(w.repo.OpenPull(ctx, "main", "feature", "Everything"))

	type file struct {
		Name, Status string
		Changes      int
		Patch        *string
	}
	const noNewline = "\n\\ No newline at end of file"
	files := each(got(w.client.PullRequests.ListFiles(ctx, owner, name, 1, nil)), func(f *github.CommitFile) file {
		return file{f.GetFilename(), f.GetStatus(), f.GetChanges(), f.Patch}
	})
	equal(t, "files", files, []file{
		{"gone.txt", "removed", 1, new("@@ -1 +0,0 @@\n-gone")},
		{"image.png", "added", 0, nil},
		{"link", "changed", 2, new("@@ -1 +0,0 @@\n-file\n@@ -0,0 +1 @@\n+target" + noNewline)},
		{"new.txt", "renamed", 0, nil},
		{odd, "added", 2, new("@@ -0,0 +1,2 @@\n+diff --git a/x b/x\n+@@ -1 +1 @@" + noNewline)},
		{"run.sh", "modified", 0, nil},
		{"src/main.ts", "renamed", 2, new("@@ -1,4 +1,4 @@\n-line 1\n+changed 1\n line 2\n line 3\n line 4")},
		{"tall.txt", "added", 20001, nil},
		{"wide.txt", "added", 1, nil},
	})
}

func TestFileListsAreCapped(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	many := map[string]fake.File{}
	for i := range 3001 {
		many[fmt.Sprintf("many/%d.txt", i)] = fake.Text("x\n")
	}
	must(w.repo.Commit(ctx, "feature", "Many", many))
	must(w.repo.OpenPull(ctx, "main", "feature", "Many"))

	files, pages := allPages(func(options github.ListOptions) ([]*github.CommitFile, *github.Response, error) {
		return w.client.PullRequests.ListFiles(ctx, owner, name, 1, &options)
	})
	equal(t, "files and pages", []int{len(files), pages}, []int{3000, 30})
}

func TestListPulls(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	w.commit(t, "release", "release.txt", "release\n")
	check(t, w.openPull(t, 10).Close(ctx))
	must(w.repo.OpenPull(ctx, "release", "feature", "Backport"))
	must(w.repo.OpenPull(ctx, "main", "release", "Release"))

	type options = github.PullRequestListOptions
	for label, tc := range map[string]struct {
		options options
		want    []int
	}{
		"open":   {options{}, []int{3, 2}},
		"closed": {options{State: "closed"}, []int{1}},
		"all":    {options{State: "all"}, []int{3, 2, 1}},
	} {
		equal(t, label, each(got(w.client.PullRequests.List(ctx, owner, name, &tc.options)), (*github.PullRequest).GetNumber), tc.want)
	}
}

func TestImpossibleActions(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	pull := w.openPull(t, 10)
	errorOf := func(_ any, err error) error { return err }
	commit := func(branch, path string) error {
		return errorOf(w.repo.Commit(ctx, branch, "Message", map[string]fake.File{path: fake.Text("x")}))
	}
	for _, tc := range []struct {
		err  error
		want string
	}{
		{errorOf(w.CreateRepo("ACME", "Notes")), "exists"},
		{errorOf(w.CreateRepo(owner, "a/b")), "not a name"},
		{commit("two words", "a.txt"), "not a branch name"},
		{commit("main", "../a.txt"), "not a path"},
		{commit("main", ".git/config"), "not a path"},
		{errorOf(w.repo.ReadFile("main", "missing.txt")), "missing.txt"},
		{errorOf(w.repo.OpenPull(ctx, "main", "nowhere", "Title")), `no branch "nowhere"`},
		{errorOf(w.repo.OpenPull(ctx, "feature", "main", "Title")), "no commit that feature lacks"},
		{errorOf(w.repo.OpenPull(ctx, "main", "feature", "Title")), "already open"},
		{pull.Reopen(ctx), "already open"},
		{pull.Rerun(ctx), "completed check run"},
	} {
		wantError(t, tc.err, tc.want)
	}
	check(t, pull.Close(ctx))
	wantError(t, pull.Close(ctx), "closed")
	wantError(t, errorOf(pull.ApplySuggestions(ctx)), "closed")
}
