package fake_test

import (
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

func TestRequiredCheckAndMerge(t *testing.T) {
	t.Parallel()
	w, in := newCheckedWorld(t)
	ctx := t.Context()
	pull := w.openPull(t, 10)
	w.repo.AddOtherCheck(pull.HeadSHA(), "Audit")
	equal(t, "with another App's run", pull.Blocked("Audit"), true)
	for conclusion, blocks := range map[string]bool{"success": false, "neutral": false, "skipped": false, "failure": true, "cancelled": true} {
		w.conclude(t, pull.HeadSHA(), conclusion)
		equal(t, conclusion, pull.Blocked("Audit"), blocks)
	}
	w.conclude(t, pull.HeadSHA(), "success")
	got(w.client.Checks.CreateCheckRun(ctx, owner, name, github.CreateCheckRunOptions{Name: "Audit", HeadSHA: pull.HeadSHA()}))
	equal(t, "while a newer run is unfinished", pull.Blocked("Audit"), true)
	w.conclude(t, pull.HeadSHA(), "success")

	w.commit(t, "main", source, numbered(40, 30))
	in.take()
	merged := must(fake.Merge(ctx, pull, "ann"))
	in.want("pull_request.closed " + pushed)
	equal(t, "tip", w.repo.Tip("main"), merged)
	equal(t, "content", string(must(w.repo.ReadFile("main", source))), numbered(40, 10, 30))
	equal(t, "files once merged", len(must(pull.Files())), 1)
	wantError(t, pull.Reopen(ctx), "merged")
}

func TestMergeQueue(t *testing.T) {
	t.Parallel()
	w, in := newCheckedWorld(t)
	ctx := t.Context()
	open := func(branch, path string) *fake.Pull {
		w.commit(t, branch, path, branch)
		return must(w.repo.OpenPull(ctx, "main", branch, branch))
	}
	first, second, third, rival := open("a", "a"), open("b", "b"), open("c", "c"), open("d", "a")
	in.take()
	const requested = pushed + " merge_group.checks_requested"

	front := must(first.Enqueue(ctx))
	announced := in.want("pull_request.enqueued " + requested)[3].event.(*github.MergeGroupEvent).MergeGroup
	equal(t, "group", []string{announced.GetHeadSHA(), announced.GetHeadRef(), announced.GetBaseSHA(), announced.GetBaseRef()},
		[]string{front.HeadSHA, "refs/heads/gh-readonly-queue/main/pr-1-" + w.mainSHA, w.mainSHA, "refs/heads/main"})
	equal(t, "fetched", must(newClone(t).fetch(w, w.token, front.HeadRef)), front.HeadSHA)
	_, err := rival.Enqueue(ctx)
	wantError(t, err, "conflicts")
	equal(t, "stacked", must(second.Enqueue(ctx)).BaseSHA, front.HeadSHA)
	must(third.Enqueue(ctx))
	_, err = fake.Merge(ctx, second, "ann")
	wantError(t, err, "ahead of it")
	in.take()

	check(t, second.Dequeue(ctx))
	events := in.want("merge_group.destroyed push pull_request.dequeued merge_group.destroyed push " + requested)
	contains(t, events[0].body, `"reason":"dequeued"`)
	contains(t, events[3].body, `"reason":"invalidated"`)
	rebuilt := third.MergeGroup()
	equal(t, "rebuilt on", rebuilt.BaseSHA, front.HeadSHA)

	equal(t, "merged", must(fake.Merge(ctx, first, "ann")), front.HeadSHA)
	contains(t, in.want("merge_group.destroyed push pull_request.closed push")[0].body, `"reason":"merged"`)
	equal(t, "the group behind", third.MergeGroup(), rebuilt)
	w.commit(t, "c", "c", "pushed while queued")
	equal(t, "after a push", third.MergeGroup(), fake.MergeGroup{})
}

func TestButtonsAndRoles(t *testing.T) {
	t.Parallel()
	w, in := newCheckedWorld(t)
	ctx := t.Context()
	pull := w.openPull(t, 10)
	w.EchoCheckRuns()
	w.conclude(t, pull.HeadSHA(), "failure", &github.CheckRunAction{Label: "Accept", Identifier: "accept", Description: "Let it through"})
	w.WaitDeliveries()
	in.want("pull_request.opened check_run.created check_run.completed")

	wantError(t, pull.Press(ctx, "ann", "fix"), `no button "fix"`)
	check(t, pull.Press(ctx, "ann", "accept"))
	e := in.want("check_run.requested_action")[0].event.(*github.CheckRunEvent)
	equal(t, "pressed", []string{e.RequestedAction.Identifier, e.Sender.GetLogin()}, []string{"accept", "ann"})

	for role, want := range map[fake.Role]string{
		fake.RoleNone: "none", fake.RoleTriage: "read", fake.RoleMaintain: "write", fake.RoleAdmin: "admin", "releaser": "write",
	} {
		w.repo.SetRole("Ann", role)
		level := got(w.client.Repositories.GetPermissionLevel(ctx, owner, name, "ann"))
		equal(t, "permission and role", []string{level.GetPermission(), level.GetRoleName()}, []string{want, string(role)})
	}
}

func TestThreads(t *testing.T) {
	t.Parallel()
	w, _ := newCheckedWorld(t)
	ctx, pulls := t.Context(), w.client.PullRequests
	pull := w.openPull(t, 10)
	w.review(t, onLines(10, 10, "note"))
	own := pull.ReviewComments()[0]
	answer := must(pull.Reply(own.ID, "ann", "Why?"))
	must(pull.Reply(answer, "bob", "Yes, why?"))
	comments, _ := allPages(func(options github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return pulls.ListComments(ctx, owner, name, 1, &github.PullRequestListCommentsOptions{ListOptions: options})
	})
	equal(t, "in reply to", each(comments, (*github.PullRequestComment).GetInReplyTo), []int64{0, own.ID, own.ID})

	_, err := pulls.DeleteComment(ctx, owner, name, must(pull.AddReviewComment("ann", source, 10, "note")))
	wantError(t, err, "403")
}
