package fake_test

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
)

const commentsPath = repoPath + "/issues/1/comments"

func TestConventions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.openPull(t, 10)
	for _, tc := range []struct {
		name, method, path string
		body               any
		header             []string
		status             int
		message            string
	}{
		{"newer version", "GET", repoPath, nil, []string{"X-GitHub-Api-Version", "2026-03-10"}, 200, ""},
		{"unknown version", "GET", repoPath, nil, []string{"X-GitHub-Api-Version", "2020-01-01"}, 400, "not supported"},
		{"no user agent", "GET", repoPath, nil, []string{"User-Agent", ""}, 403, "User-Agent"},
		{"unknown parameter", "GET", repoPath + "/pulls?sort=updated", nil, nil, 400, "does not implement"},
		{"unknown method", "PUT", repoPath, nil, nil, 404, "Not Found"},
		{"unknown key", "POST", commentsPath, object{"body": "hello", "mood": "fine"}, nil, 422, `unknown field "mood"`},
		{"wrong type", "POST", commentsPath, object{"body": 1}, nil, 422, "properties/body"},
		{"broken JSON", "POST", commentsPath, `{"body":`, nil, 400, "Problems parsing JSON"},
		{"broken UTF-8", "POST", commentsPath, "{\"body\":\"\xe2\x82\"}", nil, 400, "Problems parsing JSON"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w.send(t, tc.method, tc.path, tc.body, tc.header...)
			w.wantLast(t, tc.status, tc.message)
		})
	}
	equal(t, "error body", w.send(t, "GET", "/nowhere", nil).body,
		`{"documentation_url":"https://docs.github.com/rest","message":"Not Found","status":"404"}`+"\n")
	equal(t, "empty list", w.send(t, "GET", repoPath+"/pulls/1/reviews", nil).body, "[]\n")
}

func TestPageSizes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(t, 10)
	for i := range 101 {
		pull.AddComment("contributor", strconv.Itoa(i))
	}
	for _, tc := range []struct{ page, perPage, items, next int }{
		{0, 0, 30, 2},
		{1, 101, 100, 2},
		{2, 100, 1, 0},
		{3, 100, 0, 0},
	} {
		options := &github.IssueListCommentsOptions{ListOptions: github.ListOptions{Page: tc.page, PerPage: tc.perPage}}
		comments, resp, err := w.client.Issues.ListComments(t.Context(), owner, name, 1, options)
		check(t, err)
		equal(t, "items and next", []int{len(comments), resp.NextPage}, []int{tc.items, tc.next})
	}
}

func TestEveryListIsPaged(t *testing.T) {
	t.Parallel()
	w := populate(t, faketest.StartWith(t, fake.Options{PageSize: 1}))
	w.commit(t, "feature", "extra.txt", "extra\n")
	pull := w.openPull(t, 10)
	w.commit(t, "second", "second.txt", "second\n")
	must(w.repo.OpenPull(t.Context(), "main", "second", "Second"))
	for range 2 {
		pull.AddComment("contributor", "hello")
		w.review(t, onLines(10, 10, "note"))
		got(w.client.Checks.CreateCheckRun(t.Context(), owner, name, github.CreateCheckRunOptions{
			Name: "Audit", HeadSHA: w.mainSHA, Output: outputWith(2),
		}))
	}
	for _, path := range []string{
		"/pulls", "/pulls/1/files", "/pulls/1/reviews", "/pulls/1/comments", "/issues/1/comments",
		"/commits/main/check-runs?filter=all", "/pulls/1/commits",
	} {
		first := w.send(t, "GET", repoPath+path, nil)
		next, _, found := strings.Cut(first.header.Get("Link"), `>; rel="next"`)
		if !found {
			t.Fatalf("%s has no next page", path)
		}
		second := w.send(t, "GET", strings.TrimPrefix(next, "<"+w.URL()+"/api/v3"), nil)
		if second.status != 200 || len(second.body) < 50 || strings.Contains(second.header.Get("Link"), `"next"`) {
			t.Errorf("%s: page 2 should hold the last item, and is %+v", path, second)
		}
	}
}

func TestPrimaryRateLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.LeaveRequests(1)
	last := w.send(t, "GET", repoPath, nil)
	equal(t, "last request", []string{strconv.Itoa(last.status), last.header.Get("X-RateLimit-Remaining")}, []string{"200", "0"})
	_, _, err := w.client.Repositories.Get(t.Context(), owner, name)
	if _, limited := errors.AsType[*github.RateLimitError](err); !limited {
		t.Errorf("got %v, want a RateLimitError", err)
	}
	equal(t, "SARIF's own budget", w.send(t, "POST", sarifsPath, object{}).header.Get("X-RateLimit-Remaining"), "999")
	w.Age(time.Hour)
	w.token = w.mint(t, nil)
	equal(t, "next hour", w.send(t, "GET", repoPath, nil).header.Get("X-RateLimit-Remaining"), "4999")
}

func TestFaults(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name     string
		fault    faketest.Fault
		statuses []int
		comments int
	}{
		{"zero value", faketest.Fault{}, []int{500, 201, 201}, 2},
		{"twice", faketest.Fault{Method: "POST", Path: `/issues/\d+/comments$`, Status: 403, Times: 2}, []int{403, 403, 201}, 1},
		{"for ever", faketest.Fault{Status: 503, Times: -1}, []int{503, 503, 503}, 0},
		{"after its effect", faketest.Fault{Status: 502, AfterEffect: true}, []int{502, 201, 201}, 3},
		{"other method", faketest.Fault{Method: "GET"}, []int{201, 201, 201}, 3},
		{"other path", faketest.Fault{Path: "/reviews$"}, []int{201, 201, 201}, 3},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			pull := w.openPull(t, 10)
			w.Inject(tc.fault)
			statuses := each(tc.statuses, func(int) int { return w.send(t, "POST", commentsPath, object{"body": "hello"}).status })
			equal(t, "statuses", statuses, tc.statuses)
			equal(t, "comments", len(pull.Comments()), tc.comments)
			equal(t, "refusals", w.Refusals(), nil)
		})
	}
}

func TestFaultDoesNotHideARefusal(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Inject(faketest.Fault{Status: 502, AfterEffect: true})
	equal(t, "status", w.send(t, "POST", commentsPath, object{"body": "hello"}).status, 404)
	equal(t, "refusals", len(w.Refusals()), 1)
}

func TestInjectedSecondaryLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Inject(faketest.Fault{Status: 403, Message: "You have exceeded a secondary rate limit.", Header: http.Header{"retry-after": {"7"}}})
	_, _, err := w.client.Repositories.Get(t.Context(), owner, name)
	limit, limited := errors.AsType[*github.AbuseRateLimitError](err)
	if !limited {
		t.Fatalf("got %v, want an AbuseRateLimitError", err)
	}
	equal(t, "wait", limit.GetRetryAfter(), 7*time.Second)
}

func TestValidateOption(t *testing.T) {
	t.Parallel()
	w := populate(t, faketest.StartWith(t, fake.Options{Validate: func(req *http.Request) error {
		if strings.Contains(string(must(io.ReadAll(req.Body))), "rude") {
			return errors.New("be kind")
		}
		return nil
	}}))
	pull := w.openPull(t, 10)
	w.send(t, "POST", commentsPath, object{"body": "kind"})
	w.send(t, "POST", commentsPath, object{"body": "rude"})
	equal(t, "comments", each(pull.Comments(), func(c fake.Comment) string { return c.Body }), []string{"kind"})
	equal(t, "refusals", w.Refusals(), []fake.Request{{
		Method: "POST", Path: "/api/v3" + commentsPath, Status: 422, Message: "Invalid request.\n\nbe kind", Permissions: w.Tokens()[0].Permissions,
	}})
}
