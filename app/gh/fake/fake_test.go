package fake_test

import (
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
)

// The App's usual round, with every request held against the OpenAPI description.
func TestPullRequestRound(t *testing.T) {
	t.Parallel()
	w, ctx := populate(t, faketest.Start(t)), t.Context()
	w.commit(t, "topic/tools", source, numbered(40, 10))
	pull := must(w.repo.OpenPull(ctx, "main", "topic/tools", "Change a line"))
	head := pull.HeadSHA()

	equal(t, "slug", got(w.asApp.Apps.Get(ctx, "")).GetSlug(), w.App().Slug)
	equal(t, "repository", got(w.client.Repositories.Get(ctx, "ACME", "Notes")).GetID(), w.repo.ID)
	equal(t, "head", got(w.client.PullRequests.Get(ctx, owner, name, pull.Number)).GetHead().GetSHA(), head)
	comparison := got(w.client.Repositories.CompareCommits(ctx, owner, name, "main", "topic/tools", nil))
	equal(t, "merge base", comparison.GetMergeBaseCommit().GetSHA(), w.mainSHA)
	contains(t, got(w.client.PullRequests.ListFiles(ctx, owner, name, pull.Number, nil))[0].GetPatch(), "+changed 10")

	run := got(w.client.Checks.CreateCheckRun(ctx, owner, name, github.CreateCheckRunOptions{Name: "Audit", HeadSHA: head}))
	got(w.client.Checks.UpdateCheckRun(ctx, owner, name, run.GetID(), github.UpdateCheckRunOptions{
		Name: "Audit", Conclusion: new("failure"),
		Output: &github.CheckRunOutput{Title: new("One finding"), Summary: new("See line 10.")},
	}))
	equal(t, "conclusion", must(w.repo.WaitCheck(ctx, head, 1)).Conclusion, "failure")
	equal(t, "runs", got(w.client.Checks.ListCheckRunsForRef(ctx, owner, name, head, nil)).GetTotal(), 1)

	got(w.client.Issues.CreateComment(ctx, owner, name, pull.Number, &github.IssueComment{Body: new("Summary")}))
	got(w.client.PullRequests.CreateReview(ctx, owner, name, pull.Number, &github.PullRequestReviewRequest{
		CommitID: &head, Event: new("COMMENT"), Body: new("One fix"),
		Comments: []*github.DraftReviewComment{{Path: new(source), Line: new(10), Body: new("```suggestion\nfixed\n```")}},
	}))
	got(w.client.CodeScanning.UploadSarif(ctx, owner, name, &github.SarifAnalysis{
		CommitSHA: &head, Ref: new("refs/pull/1/head"), Sarif: new(pack(validSARIF)),
	}))
	equal(t, "analysis", w.repo.Analyses()[0].Status, "complete")

	fixed := must(pull.ApplySuggestions(ctx))
	equal(t, "fixed file", string(must(w.repo.ReadFile(fixed, source))), strings.Replace(numbered(40), "line 10", "fixed", 1))
	must(w.client.Apps.RevokeInstallationToken(ctx))
	equal(t, "refusals", w.Refusals(), nil)
}

func TestStartChecksOptions(t *testing.T) {
	t.Parallel()
	_, err := fake.Start(fake.Options{})
	wantError(t, err, "Dir is required")
	_, err = fake.Start(fake.Options{Dir: t.TempDir(), PageSize: -1})
	wantError(t, err, "PageSize")
}
