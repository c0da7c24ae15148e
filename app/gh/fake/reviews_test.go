package fake_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

const reviewsPath = repoPath + "/pulls/1/reviews"

func onLines(first, last int, body string) *github.DraftReviewComment {
	draft := &github.DraftReviewComment{Path: new(source), Line: &last, Side: new("RIGHT"), Body: &body}
	if first != last {
		draft.StartLine, draft.StartSide = &first, new("RIGHT")
	}
	return draft
}

func (w *world) review(t *testing.T, comments ...*github.DraftReviewComment) {
	t.Helper()
	got(w.client.PullRequests.CreateReview(t.Context(), owner, name, 1, &github.PullRequestReviewRequest{
		Event: new("COMMENT"), Body: new("Review"), Comments: comments,
	}))
}

func TestReviewAnchors(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.commit(t, "main", "gone.txt", "gone\n")
	w.commit(t, "main", "untouched.txt", "untouched\n")
	must(w.repo.Commit(t.Context(), "feature", "Add and remove", map[string]fake.File{
		"gone.txt": {Delete: true}, "huge.txt": fake.Text(numbered(20001)), "image.png": fake.Text("\x00\x01"),
	}))
	pull := w.openPull(t, 10, 18) // two hunks: lines 7 to 13, and 15 to 21

	const unresolved = "Line could not be resolved"
	for _, tc := range []struct {
		name    string
		comment object
		refusal string
	}{
		{"first line of context", object{"line": 7}, ""},
		{"above the hunk", object{"line": 6}, unresolved},
		{"last line of context", object{"line": 13}, ""},
		{"below the hunk", object{"line": 14}, unresolved},
		{"no line", object{}, unresolved},
		{"whole hunk", object{"start_line": 7, "start_side": "RIGHT", "line": 13}, ""},
		{"across hunks", object{"start_line": 13, "start_side": "RIGHT", "line": 15}, "same hunk"},
		{"range of one line", object{"start_line": 10, "start_side": "RIGHT", "line": 10}, "must precede"},
		{"no start side", object{"start_line": 9, "line": 10}, "Start side"},
		{"unknown side", object{"line": 10, "side": "UP"}, "Side must be"},
		{"deleted line", object{"path": "gone.txt", "line": 1, "side": "LEFT"}, "Side must be"},
		{"deleted line on the right", object{"path": "gone.txt", "line": 1}, unresolved},
		{"file outside the diff", object{"path": "untouched.txt", "line": 1}, "Path could not be resolved"},
		{"binary file", object{"path": "image.png", "line": 1}, unresolved},
		{"oversized file", object{"path": "huge.txt", "line": 1}, unresolved},
		{"longest body", object{"line": 10, "body": wide(65536)}, ""},
		{"body too long", object{"line": 10, "body": wide(65537)}, "too long"},
		{"empty body", object{"line": 10, "body": ""}, "blank"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			before := len(pull.ReviewComments())
			good := object{"path": source, "body": "note"}
			answer := w.send(t, "POST", reviewsPath, object{
				"event": "COMMENT", "body": "Review", "comments": []object{with(good, object{"line": 10}), with(good, tc.comment)},
			})
			status, added := 200, 2
			if tc.refusal != "" {
				status, added = 422, 0
				contains(t, answer.body, `"errors":["`)
			}
			w.wantLast(t, status, tc.refusal)
			equal(t, "comments added", len(pull.ReviewComments())-before, added)
		})
	}
}

func TestReviewRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(t, 10)
	older := pull.HeadSHA()
	head := w.commit(t, "feature", source, numbered(40, 10, 30))
	line30 := []object{{"path": source, "line": 30, "body": "note"}}
	for _, tc := range []struct {
		name    string
		body    object
		status  int
		message string
	}{
		{"comment without body", object{"body": nil}, 422, "blank"},
		{"body too long", object{"body": wide(65537)}, 422, "too long"},
		{"unknown event", object{"event": "DISMISS"}, 422, "not a member"},
		{"older commit", object{"commit_id": older}, 200, ""},
		{"line in the newest diff", object{"comments": line30}, 200, ""},
		{"line not in the older diff", object{"commit_id": older, "comments": line30}, 422, "Line could not be resolved"},
		{"commit of the base", object{"commit_id": w.mainSHA}, 422, "not part of the pull request"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w.send(t, "POST", reviewsPath, with(object{"event": "COMMENT", "body": "Review"}, tc.body))
			w.wantLast(t, tc.status, tc.message)
		})
	}
	equal(t, "reviews", each(pull.Reviews(), func(r fake.Review) string { return r.State + " " + r.CommitSHA }),
		[]string{"COMMENTED " + older, "COMMENTED " + head})
}

func TestPendingReview(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	pull := w.openPull(t, 10)
	deleteFirst := func() error {
		first := got(w.client.PullRequests.ListReviews(ctx, owner, name, 1, nil))[0]
		_, _, err := w.client.PullRequests.DeletePendingReview(ctx, owner, name, 1, first.GetID())
		return err
	}

	pull.AddPendingReview()
	w.send(t, "POST", reviewsPath, object{"event": "COMMENT", "body": "Review"})
	w.wantLast(t, 422, "one pending review")
	check(t, deleteFirst())

	w.send(t, "POST", reviewsPath, object{"body": "No event"})
	w.wantLast(t, 422, "not a member")

	w.review(t)
	wantError(t, deleteFirst(), "non-pending")
	equal(t, "reviews", len(pull.Reviews()), 1)
}

func TestCommentsFollowPushes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(t, 10)
	w.review(t, onLines(11, 12, "note"))
	reviewed := numbered(40, 10)
	edit := func(old, replacement string) string { return strings.Replace(reviewed, old, replacement, 1) }

	for _, tc := range []struct {
		name, content string
		first, last   int
	}{
		{"lines added far above", "a\nb\n" + reviewed, 13, 14},
		{"line added just above", edit("line 11\n", "new\nline 11\n"), 12, 13},
		{"line removed above", edit("line 9\n", ""), 10, 11},
		{"line added just below", edit("line 13\n", "new\nline 13\n"), 11, 12},
		{"next line changed", numbered(40, 10, 13), 11, 12},
		{"line added inside", edit("line 12\n", "new\nline 12\n"), 0, 0},
		{"first line changed", numbered(40, 10, 11), 0, 0},
		{"last line removed", edit("line 12\n", ""), 0, 0},
		{"no longer in the diff", numbered(40, 30), 0, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w.commit(t, "feature", source, tc.content)
			seen := pull.ReviewComments()[0]
			equal(t, "lines", []int{seen.StartLine, seen.Line}, []int{tc.first, tc.last})
			equal(t, "outdated", seen.Outdated, tc.last == 0)
			listed := got(w.client.PullRequests.ListComments(t.Context(), owner, name, 1, nil))[0]
			equal(t, "line is null", listed.Line == nil, tc.last == 0)
			equal(t, "line", listed.GetLine(), tc.last)
		})
	}
}

func TestEditAndDeleteReviewComment(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(t, 10)
	w.review(t, onLines(10, 10, "first"))
	id := pull.ReviewComments()[0].ID
	got(w.client.PullRequests.EditComment(t.Context(), owner, name, id, &github.PullRequestComment{Body: new("second")}))
	equal(t, "comments", pull.ReviewComments(), []fake.Comment{{
		ID: id, Author: w.App().Slug + "[bot]", Path: source, Line: 10, Body: "second",
	}})
	path := fmt.Sprintf("%s/pulls/comments/%d", repoPath, id)
	equal(t, "too long", w.send(t, "PATCH", path, object{"body": wide(65537)}).status, 422)
	equal(t, "deleting", w.send(t, "DELETE", path, nil).status, 204)
	equal(t, "deleting again", w.send(t, "DELETE", path, nil).status, 404)
}

func TestApplySuggestions(t *testing.T) {
	t.Parallel()
	suggest := func(first, last int, lines string) *github.DraftReviewComment {
		return onLines(first, last, "Try this:\n\n```suggestion\n"+lines+"```\n<!-- marker -->")
	}
	type drafts = []*github.DraftReviewComment
	for _, tc := range []struct {
		name          string
		comments      drafts
		want, refusal string
	}{
		{"neighbours, out of order", drafts{suggest(3, 3, "C\n"), suggest(1, 2, "  A\n\n  B\n")}, "  A\n\n  B\nC\nd", ""},
		{"deletion", drafts{suggest(2, 3, "")}, "a\nd", ""},
		{"insertion", drafts{suggest(1, 1, "a\nnew\n")}, "a\nnew\nb\nc\nd", ""},
		{"last line without newline", drafts{suggest(4, 4, "D\n")}, "a\nb\nc\nD", ""},
		{"long fence", drafts{onLines(1, 1, "````suggestion\n```\nx\n```\n````")}, "```\nx\n```\nb\nc\nd", ""},
		{"fence too short", drafts{suggest(1, 1, "x\n```\nlost\n")}, "x\nb\nc\nd", ""},
		{"overlap", drafts{suggest(1, 2, "x\n"), suggest(2, 2, "y\n")}, "", "overlap at line 2"},
		{"quoted in another fence", drafts{onLines(1, 1, "~~~\n```suggestion\nx\n```\n~~~")}, "", "none to apply"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			must(w.repo.Commit(t.Context(), "feature", "Rewrite", map[string]fake.File{source: {Content: []byte("a\nb\nc\nd"), Executable: true}}))
			pull := must(w.repo.OpenPull(t.Context(), "main", "feature", "Rewrite"))
			before := pull.HeadSHA()
			w.review(t, tc.comments...)

			sha, err := pull.ApplySuggestions(t.Context())
			if tc.refusal != "" {
				wantError(t, err, tc.refusal)
				equal(t, "head", pull.HeadSHA(), before)
				return
			}
			check(t, err)
			equal(t, "head", pull.HeadSHA(), sha)
			equal(t, "file", string(must(w.repo.ReadFile("feature", source))), tc.want)
			_, err = pull.ApplySuggestions(t.Context())
			wantError(t, err, "none to apply")
		})
	}
}

func TestApplySuggestionsAfterAPush(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(t, 10)
	w.review(t, onLines(9, 9, "```suggestion\nstale\n```"), onLines(10, 10, "```suggestion\nline 10\n```"))
	must(w.repo.Commit(t.Context(), "feature", "Push", map[string]fake.File{
		source: {Content: []byte("top\n" + numbered(40, 9, 10)), Executable: true},
	}))
	sha := must(pull.ApplySuggestions(t.Context()))
	equal(t, "file", string(must(w.repo.ReadFile(sha, source))), "top\n"+numbered(40, 9))

	clone := newClone(t)
	must(clone.fetch(w, w.token, sha))
	contains(t, must(clone.git("ls-tree", sha, source)), "100755")
}
