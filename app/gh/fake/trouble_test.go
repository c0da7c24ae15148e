package fake_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
)

func TestDeliveriesAPI(t *testing.T) {
	t.Parallel()
	w, in := newCheckedWorld(t)
	ctx, apps := t.Context(), w.asApp.Apps
	w.Disturb(faketest.Disturbance{Drop: 1})
	pull := w.openPull(t, 10)
	w.Disturb(faketest.Disturbance{Double: 1})
	check(t, pull.Close(ctx))
	doubled := in.want("pull_request.closed pull_request.closed")
	equal(t, "GUID", doubled[0].guid, doubled[1].guid)

	_, resp, err := apps.ListHookDeliveries(ctx, nil)
	check(t, err)
	lost := got(apps.ListHookDeliveries(ctx, &github.ListCursorOptions{Cursor: resp.Cursor}))[0]
	equal(t, "lost", []int64{int64(lost.GetStatusCode()), lost.GetInstallationID(), lost.GetRepositoryID()}, []int64{0, w.App().InstallationID, w.repo.ID})
	equal(t, "action", lost.GetAction(), "opened")

	_, _, err = apps.RedeliverHookDelivery(ctx, lost.GetID())
	if _, accepted := errors.AsType[*github.AcceptedError](err); !accepted {
		t.Fatalf("got %v, want 202", err)
	}
	w.WaitDeliveries()
	equal(t, "redelivered", in.want("pull_request.opened")[0].guid, lost.GetGUID())
	newest := got(apps.ListHookDeliveries(ctx, nil))[0]
	equal(t, "newest", []bool{newest.GetRedelivery(), newest.GetStatus() == "OK", newest.GetID() != lost.GetID()}, []bool{true, true, true})

	w.Disturb(faketest.Disturbance{Hold: 1})
	check(t, pull.Reopen(ctx))
	check(t, pull.Close(ctx))
	held := w.Held()
	check(t, w.Release(ctx, held[1], held[0]))
	in.want("pull_request.closed pull_request.reopened")
	wantError(t, w.Release(ctx, held[0]), "no held delivery")
}

func TestDisturbanceIsSeeded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull, in := w.openPull(t, 10), w.collect(t)
	const events = 20
	run := func(d faketest.Disturbance) []int {
		w.Disturb(d)
		for i := range events {
			check(t, pull.SetTitle(t.Context(), strconv.Itoa(i)))
		}
		check(t, w.Release(t.Context()))
		_, arrived := in.take()
		return each(arrived, func(r received) int {
			return must(strconv.Atoi(r.event.(*github.PullRequestEvent).PullRequest.GetTitle()))
		})
	}
	shuffled := run(faketest.Disturbance{Seed: 1, Hold: 1, MaxHeld: 3})
	equal(t, "all there, and in order", []bool{len(shuffled) == events, slices.IsSorted(shuffled)}, []bool{true, false})
	mixed := faketest.Disturbance{Seed: 2, Drop: 0.2, Double: 0.2, Hold: 0.5, MaxHeld: 3}
	equal(t, "the same seed", run(mixed), run(mixed))
}

func TestRandomFaults(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(t, 10)
	const requests = 100
	run := func() []int {
		w.FailRandomly(faketest.RandomFaults{Seed: 1, Rate: 0.2, AfterEffect: 0.5})
		return each(make([]int, requests), func(int) int { return w.send(t, "POST", commentsPath, object{"body": "hello"}).status })
	}
	statuses := run()
	succeeded, posted := strings.Count(fmt.Sprint(statuses), "201"), len(pull.Comments())
	if succeeded < 70 || succeeded > 90 || posted <= succeeded || posted >= requests {
		t.Errorf("of %d requests, %d succeeded and %d took effect", requests, succeeded, posted)
	}
	equal(t, "the same seed", run(), statuses)
}

func TestTheRateLimitCanBeLifted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.LeaveRequests(0)
	w.repo.Installation().LiftRateLimits()
	answer := w.send(t, "GET", repoPath, nil)
	equal(t, "status and header", fmt.Sprint(answer.status, answer.header.Values("X-RateLimit-Remaining")), "200 []")
}

func TestTokenFaults(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	status := func(token string) int { return w.send(t, "GET", repoPath, nil, "Authorization", "token "+token).status }
	w.SetTokenFaults(faketest.TokenFaults{Refusals: 2, Uses: 2})
	equal(t, "slow, then short-lived", each(slices.Repeat([]string{w.mint(t, nil)}, 5), status), []int{401, 401, 200, 200, 401})
	w.SetTokenFaults(faketest.TokenFaults{Delay: time.Hour})
	_, err := newClone(t).fetch(w, w.mint(t, nil), "main")
	wantError(t, err, "Repository not found")
	equal(t, "an older token", status(w.token), 200)
	w.ExpireTokens()
	equal(t, "expired", status(w.token), 401)
	equal(t, "refusals", w.Refusals(), nil)
}

func TestProcessingFaults(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	w.SetProcessing(fake.Processing{NotFound: 1, Pending: 1, Error: "out of luck"})
	id := got(w.client.CodeScanning.UploadSarif(ctx, owner, name, &github.SarifAnalysis{
		CommitSHA: &w.mainSHA, Ref: new("refs/heads/main"), Sarif: new(pack(validSARIF)),
	})).GetID()
	for _, want := range []string{"Not Found", "pending", "out of luck"} {
		contains(t, w.send(t, "GET", sarifsPath+"/"+id, nil).body, want)
	}
	equal(t, "categories", fake.Analysis{SARIF: []byte(`{"runs":[{"automationDetails":{"id":"a/b/"}},{}]}`)}.Categories(), []string{"a/b", ""})
}

func TestClientDiesMidRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(t, 10)
	conn := must(net.Dial("tcp", strings.TrimPrefix(w.URL(), "http://"))).(*net.TCPConn)
	defer conn.Close()
	fmt.Fprintf(conn, "POST /api/v3%s HTTP/1.1\r\nHost: x\r\nUser-Agent: x\r\nAuthorization: token %s\r\nContent-Length: 99\r\n\r\n{\"body\":\"a\"}",
		commentsPath, w.token)
	check(t, conn.CloseWrite())
	equal(t, "answer", string(must(io.ReadAll(conn))), "")
	equal(t, "comments and refusals", []int{len(pull.Comments()), len(w.Refusals())}, []int{0, 0})
}

// busyRun pushes to a pull request in each of several repositories at once,
// while an App that answers each event with a check is disturbed.
func busyRun(tb testing.TB, repos, pushes int) {
	g := faketest.StartWith(tb, fake.Options{})
	ctx, client := tb.Context(), newClient(g, installationTransport(g))
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		event := must(github.ParseWebHook(github.WebHookType(req), must(io.ReadAll(req.Body))))
		if e, ok := event.(*github.PullRequestEvent); ok {
			got(client.PullRequests.Get(ctx, owner, e.Repo.GetName(), e.GetNumber()))
			got(client.Checks.CreateCheckRun(ctx, owner, e.Repo.GetName(), github.CreateCheckRunOptions{
				Name: "Audit", HeadSHA: e.PullRequest.Head.GetSHA(), Conclusion: new("success"),
			}))
		}
	}))
	defer app.Close()
	g.SetWebhookURL(app.URL)
	g.Disturb(faketest.Disturbance{Double: 0.1, Hold: 0.3, MaxHeld: 5})

	pulls := make([]*fake.Pull, repos)
	var people sync.WaitGroup
	for i := range pulls {
		people.Go(func() {
			repo := must(g.CreateRepo(owner, strconv.Itoa(i)))
			must(repo.Commit(ctx, "main", "First", oneFile("a", "a")))
			must(repo.Commit(ctx, "topic", "Second", oneFile("b", "b")))
			pulls[i] = must(repo.OpenPull(ctx, "main", "topic", "Topic"))
			for n := range pushes {
				must(repo.Push(ctx, fake.Push{Branch: "topic", Files: oneFile("b", strconv.Itoa(n))}))
			}
		})
	}
	people.Wait()
	if err := g.Release(ctx); err != nil {
		tb.Fatal(err)
	}
	for i, pull := range pulls {
		if pull.Blocked("Audit") {
			tb.Errorf("repository %d has no check on its head", i)
		}
	}
}

func TestManyAtOnce(t *testing.T) {
	t.Parallel()
	busyRun(t, 4, 3)
}

func BenchmarkThousandPushes(b *testing.B) {
	for b.Loop() {
		busyRun(b, 50, 20)
	}
}
