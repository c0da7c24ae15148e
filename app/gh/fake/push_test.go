package fake_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

const pushed = "push check_suite.requested"

func oneFile(path, content string) map[string]fake.File {
	return map[string]fake.File{path: fake.Text(content)}
}

func TestPushEvents(t *testing.T) {
	t.Parallel()
	w, in := newCheckedWorld(t)
	ctx := t.Context()

	tip := must(w.repo.Push(ctx, fake.Push{Branch: "main", By: "ann", Message: "Add",
		Files: map[string]fake.File{"A": fake.Text("a"), source: {Delete: true}}}))
	push := in.want(pushed)[0].event.(*github.PushEvent)
	equal(t, "push", []string{push.GetRef(), push.GetBefore(), push.GetAfter(), push.Sender.GetLogin(), push.Repo.GetDefaultBranch()},
		[]string{"refs/heads/main", w.mainSHA, tip, "ann", "main"})

	must(w.repo.Push(ctx, fake.Push{Branch: "main", Onto: w.mainSHA}))
	push = in.want(pushed)[0].event.(*github.PushEvent)
	equal(t, "forced back", []bool{push.GetForced(), push.GetAfter() == w.mainSHA}, []bool{true, true})
}

func TestWhoPushed(t *testing.T) {
	t.Parallel()
	w, in := newCheckedWorld(t)
	ctx := t.Context()
	w.openPull(t, 10)
	in.take()
	must(w.repo.Push(ctx, fake.Push{Branch: "feature", By: "ann", Author: "bob", Message: "Under another name"}))
	equal(t, "sender", in.want(pushed + " pull_request.synchronize")[2].event.(*github.PullRequestEvent).Sender.GetLogin(), "ann")
	commits := got(w.client.PullRequests.ListCommits(ctx, owner, name, 1, nil))
	equal(t, "authors", each(commits, func(c *github.RepositoryCommit) string { return c.Author.GetLogin() }), []string{"contributor", "bob"})
	must(w.repo.Push(ctx, fake.Push{Branch: "feature", By: "cyd", Onto: "main", Files: oneFile("b", "b")}))

	activity := func(branch string) (moves []string) {
		for path := repoPath + "/activity?ref=" + branch; path != ""; {
			answer := w.send(t, "GET", path, nil)
			var page []struct {
				Type  string `json:"activity_type"`
				Actor github.User
			}
			check(t, json.Unmarshal([]byte(answer.body), &page))
			for _, move := range page {
				moves = append(moves, move.Actor.GetLogin()+" "+move.Type)
			}
			path, _, _ = strings.Cut(strings.TrimPrefix(answer.header.Get("Link"), "<"+w.APIURL()), ">")
		}
		return moves
	}
	equal(t, "activity", activity("feature"), []string{"cyd force_push", "ann push", "contributor branch_creation"})

	w.commit(t, "theirs", "c", "c")
	must(w.repo.Open(ctx, fake.NewPull{Base: "main", Head: "theirs", Author: "dee", Fork: true}))
	in.take()
	must(w.repo.Push(ctx, fake.Push{Branch: "theirs", By: "dee", Message: "More"}))
	equal(t, "fork", in.want("pull_request.synchronize")[0].event.(*github.PullRequestEvent).PullRequest.Head.Repo.GetFullName(), "dee/notes")
	equal(t, "a fork's activity", activity("theirs"), nil)
}

func TestPullEdits(t *testing.T) {
	t.Parallel()
	w, in := newCheckedWorld(t)
	ctx := t.Context()
	release := w.commit(t, "release", "release.txt", "release\n")
	pull := w.openPull(t, 10)
	w.review(t, onLines(10, 10, "note"))
	in.take()
	only := func(kind string) *github.PullRequestEvent {
		t.Helper()
		return in.want("pull_request." + kind)[0].event.(*github.PullRequestEvent)
	}

	check(t, pull.Retarget(ctx, "release"))
	e := only("edited")
	equal(t, "retargeted", []string{e.Changes.Base.Ref.GetFrom(), e.Changes.Base.SHA.GetFrom(), e.PullRequest.Base.GetRef(), e.PullRequest.Base.GetSHA()},
		[]string{"main", w.mainSHA, "release", release})
	check(t, pull.SetTitle(ctx, "Better"))
	equal(t, "retitled", only("edited").Changes, &github.EditChange{Title: &github.EditTitle{From: new("Change some lines")}})
	check(t, pull.SetDraft(ctx, true))
	equal(t, "draft", only("converted_to_draft").PullRequest.GetDraft(), true)
	check(t, pull.SetDraft(ctx, false))
	equal(t, "ready", only("ready_for_review").PullRequest.GetDraft(), false)

	rebased := must(pull.Rebase(ctx, "ann"))
	equal(t, "forced", in.want(pushed + " pull_request.synchronize")[0].event.(*github.PushEvent).GetForced(), true)
	equal(t, "parent", got(w.client.Repositories.CompareCommits(ctx, owner, name, "release", rebased, nil)).MergeBaseCommit.GetSHA(), release)
	equal(t, "comment after a rebase", pull.ReviewComments()[0].Line, 10)
	must(w.repo.Push(ctx, fake.Push{Branch: "feature", Onto: "release", Files: oneFile(source, numbered(40, 30))}))
	equal(t, "comment after a rewrite", pull.ReviewComments()[0].Outdated, true)
}

func TestLag(t *testing.T) {
	t.Parallel()
	w, in := newCheckedWorld(t)
	pull := w.openPull(t, 10)
	old := pull.HeadSHA()
	in.take()
	fake.Lag(pull, 2)
	head := w.commit(t, "feature", source, numbered(40, 11))
	equal(t, "event", in.want("pull_request.synchronize")[0].event.(*github.PullRequestEvent).PullRequest.Head.GetSHA(), head)

	c := newClone(t)
	equal(t, "stale ref", must(c.fetch(w, w.token, "refs/pull/1/head")), old)
	for _, want := range []string{old, old, head} {
		equal(t, "API", got(w.client.PullRequests.Get(t.Context(), owner, name, 1)).Head.GetSHA(), want)
	}
	equal(t, "ref", must(c.fetch(w, w.token, "refs/pull/1/head")), head)
}

func TestRefsAndContents(t *testing.T) {
	t.Parallel()
	w, _ := newCheckedWorld(t)
	ctx, repos := t.Context(), w.client.Repositories
	policy := strings.Repeat("gate: {}\n", 20)
	tip := must(w.repo.Commit(ctx, "topic/a", "Policy", map[string]fake.File{
		".github/policy.yml": fake.Text(policy), ".github/link.yml": {SymlinkTo: "policy.yml"}, "out": {SymlinkTo: "../x"},
		"big": fake.Text(strings.Repeat("x", 1<<20+1)),
	}))
	equal(t, "ref", got(w.client.Git.GetRef(ctx, owner, name, "heads/topic/a")).Object.GetSHA(), tip)

	contents := func(path string) (*github.RepositoryContent, []*github.RepositoryContent) {
		file, dir, _, err := repos.GetContents(ctx, owner, name, path, &github.RepositoryContentGetOptions{Ref: tip})
		check(t, err)
		return file, dir
	}
	for _, path := range []string{".github/policy.yml", ".github/link.yml"} {
		file, _ := contents(path)
		equal(t, path, must(file.GetContent()), policy)
	}
	out, _ := contents("out")
	big, _ := contents("big")
	inDir, dir := contents(".github")
	equal(t, "link and large file", []string{out.GetTarget(), big.GetEncoding()}, []string{"../x", "none"})
	equal(t, "directory", inDir == nil && dir != nil, true)
	for _, path := range []string{"/contents/.github/policy.yml", "/contents/big?ref=nowhere", "/git/ref/heads/topic"} {
		equal(t, path, w.send(t, "GET", repoPath+path, nil).status, 404)
	}
}
