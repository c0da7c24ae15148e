package fake_test

import (
	"fmt"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

func TestComments(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	pull := w.openPull(t, 10)
	pull.AddComment("contributor", "<!-- marker -->")
	own := got(w.client.Issues.CreateComment(ctx, owner, name, 1, &github.IssueComment{Body: new("first")}))
	equal(t, "author", []string{own.GetUser().GetLogin(), own.GetUser().GetType()}, []string{w.App().Slug + "[bot]", "Bot"})

	ownPath := fmt.Sprintf("%s/issues/comments/%d", repoPath, own.GetID())
	edited := w.send(t, "PATCH", ownPath, object{"body": "second"})
	contains(t, edited.body, `"body":"second"`)
	equal(t, "edited", pull.Comments()[1], fake.Comment{ID: own.GetID(), Author: own.GetUser().GetLogin(), Body: "second"})

	othersPath := fmt.Sprintf("%s/issues/comments/%d", repoPath, pull.Comments()[0].ID)
	equal(t, "editing another's", w.send(t, "PATCH", othersPath, object{"body": "mine"}).status, 403)
	equal(t, "deleting another's", w.send(t, "DELETE", othersPath, nil).status, 403)
	equal(t, "deleting", w.send(t, "DELETE", ownPath, nil).status, 204)
	equal(t, "editing a deleted one", w.send(t, "PATCH", ownPath, object{"body": "third"}).status, 404)
	equal(t, "left", len(pull.Comments()), 1)
}

func TestCommentLimits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(t, 10)
	for _, tc := range []struct {
		body    object
		status  int
		message string
	}{
		{object{"body": wide(65536)}, 201, ""},
		{object{"body": wide(65537)}, 422, "Body is too long (maximum is 65536 characters)"},
		{object{"body": " \n"}, 422, "blank"},
		{object{}, 422, `"body" wasn't supplied`},
	} {
		w.send(t, "POST", commentsPath, tc.body)
		w.wantLast(t, tc.status, tc.message)
	}
	for range 2498 {
		pull.AddComment("contributor", "more")
	}
	equal(t, "comment 2500", w.send(t, "POST", commentsPath, object{"body": "last"}).status, 201)
	equal(t, "comment 2501", w.send(t, "POST", commentsPath, object{"body": "extra"}).status, 403)
}
