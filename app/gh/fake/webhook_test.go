package fake_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

type received struct {
	guid, body string
	event      any
}

// listen verifies and parses deliveries. It calls the API before it answers, which would hang if a lock were held.
func (w *world) listen(t *testing.T) <-chan received {
	t.Helper()
	inbox, secret := make(chan received, 10), []byte(w.App().WebhookSecret)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		body := must(github.ValidatePayload(req, secret))
		contains(t, req.Header.Get(github.SHA256SignatureHeader), "sha256=")
		got(w.client.PullRequests.Get(req.Context(), owner, name, 1))
		inbox <- received{github.DeliveryID(req), string(body), must(github.ParseWebHook(github.WebHookType(req), body))}
		rw.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(server.Close)
	w.SetWebhookURL(server.URL)
	return inbox
}

// next does not wait, since a delivery ends before the action that caused it.
func next(t *testing.T, inbox <-chan received) received {
	t.Helper()
	if len(inbox) != 1 {
		t.Fatalf("got %d deliveries, want 1", len(inbox))
	}
	return <-inbox
}

func TestPullRequestEvents(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	inbox := w.listen(t)
	expect := func(action, state, head string) *github.PullRequestEvent {
		t.Helper()
		e := next(t, inbox).event.(*github.PullRequestEvent)
		pull := e.GetPullRequest()
		equal(t, "event",
			[]string{e.GetAction(), pull.GetState(), pull.GetHead().GetSHA(), pull.GetBase().GetRef(), pull.GetBase().GetSHA(), e.GetRepo().GetCloneURL()},
			[]string{action, state, head, "main", w.mainSHA, w.cloneURL()})
		equal(t, "ids",
			[]int64{int64(e.GetNumber()), e.GetInstallation().GetID(), e.GetRepo().GetID(), pull.GetHead().GetRepo().GetID()},
			[]int64{1, w.App().InstallationID, w.repo.ID, w.repo.ID})
		return e
	}

	pull := w.openPull(t, 10)
	first := pull.HeadSHA()
	expect("opened", "open", first)

	w.commit(t, "main", "base.txt", "moving the base sends nothing\n")
	second := w.commit(t, "feature", source, numbered(40, 11))
	pushed := expect("synchronize", "open", second)
	equal(t, "before and after", []string{pushed.GetBefore(), pushed.GetAfter()}, []string{first, second})

	w.review(t, onLines(11, 11, "```suggestion\nfixed\n```"))
	third := must(pull.ApplySuggestions(ctx))
	expect("synchronize", "open", third)

	check(t, pull.Close(ctx))
	expect("closed", "closed", third)
	fourth := w.commit(t, "feature", source, numbered(40, 12))
	equal(t, "head while closed", pull.HeadSHA(), third)
	check(t, pull.Reopen(ctx))
	expect("reopened", "open", fourth)
}

func TestRerunEvents(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	pull := w.openPull(t, 10)
	for _, id := range []string{"older", "latest"} {
		w.send(t, "POST", repoPath+"/check-runs", object{"name": "Audit", "head_sha": pull.HeadSHA(), "external_id": id, "conclusion": "failure"})
	}
	inbox := w.listen(t)

	check(t, pull.Rerun(ctx))
	delivered := next(t, inbox)
	run := delivered.event.(*github.CheckRunEvent)
	equal(t, "check_run", []string{run.GetAction(), run.CheckRun.GetExternalID(), run.CheckRun.GetHeadSHA()}, []string{"rerequested", "latest", pull.HeadSHA()})
	equal(t, "ids", []int64{run.CheckRun.App.GetID(), run.Installation.GetID()}, []int64{w.App().ID, w.App().InstallationID})
	contains(t, delivered.body, `"pull_requests":[]`)

	check(t, pull.RerunAll(ctx))
	delivered = next(t, inbox)
	suite := delivered.event.(*github.CheckSuiteEvent)
	equal(t, "check_suite", []string{suite.GetAction(), suite.CheckSuite.GetHeadSHA()}, []string{"rerequested", pull.HeadSHA()})
	equal(t, "suite", suite.CheckSuite.GetID(), run.CheckRun.CheckSuite.GetID())
	contains(t, delivered.body, `"head_branch":null`)
}

func TestFailedDeliveryAndRedelivery(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	broken := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/drop" {
			panic(http.ErrAbortHandler)
		}
		http.Redirect(rw, req, "/drop", http.StatusTemporaryRedirect)
	}))
	defer broken.Close()
	w.SetWebhookURL(broken.URL)
	pull := w.openPull(t, 10)
	w.SetWebhookURL(broken.URL + "/drop")
	check(t, pull.Close(ctx))
	describe := func(d fake.Delivery) string {
		return fmt.Sprintf("%s.%s %d %t", d.Event, d.Action, d.Status, d.Error != "")
	}
	equal(t, "deliveries", each(w.Deliveries(), describe), []string{"pull_request.opened 307 false", "pull_request.closed 0 true"})

	inbox, opened := w.listen(t), w.Deliveries()[0]
	again := must(w.Redeliver(ctx, opened))
	equal(t, "redelivery", again, fake.Delivery{GUID: opened.GUID, Event: "pull_request", Action: "opened", Status: 202})
	equal(t, "recorded", w.Deliveries()[2], again)
	delivered := next(t, inbox)
	equal(t, "GUID header", delivered.guid, opened.GUID)
	contains(t, delivered.body, `"state":"open"`)

	_, err := w.Redeliver(ctx, fake.Delivery{GUID: "unknown"})
	wantError(t, err, "no delivery")
}
