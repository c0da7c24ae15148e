package app

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
	"github.com/mcp-referee/mcp-referee/checks"
)

func (s *scene) openAs(asked fake.NewPull) *fake.Pull {
	s.Helper()
	asked.Title = "Change"
	var err error
	s.pull, err = s.repo.Open(s.Context(), asked)
	s.must(err)
	return s.pull
}

func TestScenario4BothRerunButtonsFindAForksPullRequest(t *testing.T) {
	s := newScene(t)
	s.commit("change", flawed(t))
	fork := s.openAs(fake.NewPull{Base: "main", Head: "change", Fork: true})
	s.expect(s.wait(1), "failure")
	s.must(fork.Rerun(t.Context()))
	s.expect(s.wait(2), "failure", "What blocks")

	// Not even the App's own records name the pull request.
	s.must(s.app.Close())
	s.config.DataDir = t.TempDir()
	s.start()
	s.must(fork.RerunAll(t.Context()))
	s.expect(s.wait(3), "failure", "What blocks")
	if comments := fork.Comments(); len(comments) != 1 {
		t.Errorf("comments %+v", comments)
	}
}

func TestScenario5ARerunAfterAPassBlocksUntilItEnds(t *testing.T) {
	s := newScene(t)
	brake := s.newBrake()
	s.expect(s.propose(unrelated), "success")
	brake.apply()
	s.must(s.pull.Rerun(t.Context()))
	brake.awaitBuild() // Which also shows that the cached catalog is not used.
	if runs := s.repo.CheckRuns(s.pull.HeadSHA()); len(runs) != 2 || !s.pull.Blocked(checks.Name) {
		t.Errorf("checks %+v", runs)
	}
	brake.release()
	s.expect(s.wait(2), "success")
}

// newStackedScene has a pull request that passes because its error is already on its base.
func newStackedScene(t *testing.T) *scene {
	s := newScene(t)
	s.commit("stacked", flawed(t))
	_, err := s.repo.Push(t.Context(), fake.Push{Branch: "change", Onto: "stacked", Message: "Change", Files: unrelated})
	s.must(err)
	s.openAs(fake.NewPull{Base: "stacked", Head: "change"})
	s.expect(s.wait(1), "success", "nothing new")
	return s
}

func TestScenario6RetargetingGivesANewDeltaAndATitleEditNothing(t *testing.T) {
	s := newStackedScene(t)
	s.must(s.pull.SetTitle(t.Context(), "Another"))
	s.must(s.pull.Retarget(t.Context(), "main"))
	s.expect(s.wait(2), "failure", "1 new error")
	if runs := s.repo.CheckRuns(s.pull.HeadSHA()); len(runs) != 2 {
		t.Errorf("checks %+v", runs)
	}
}

func TestRewritingTheBaseHasItsPullRequestsJudgedAgain(t *testing.T) {
	s := newStackedScene(t)
	_, err := s.repo.Push(t.Context(), fake.Push{Branch: "stacked", Onto: "main"})
	s.must(err)
	s.expect(s.wait(2), "failure", "1 new error")
}

func TestScenario7ACommitThatOutrunsTheAPIGetsItsOwnVerdict(t *testing.T) {
	s := newScene(t)
	s.expect(s.propose(unrelated), "success")
	old := s.pull.HeadSHA()
	fake.Lag(s.pull, 1)
	s.push("change", flawed(t))
	s.expect(s.wait(1), "failure", "1 new error")
	if runs, comments := s.repo.CheckRuns(old), s.pull.Comments(); len(runs) != 1 ||
		len(comments) != 1 || !strings.Contains(comments[0].Body, s.pull.HeadSHA()[:7]) {
		t.Errorf("the old head has %+v, and the comments are %+v", runs, comments)
	}
}

func TestScenario8OneHeadWithTwoBasesGetsTheWorseVerdict(t *testing.T) {
	s := newSceneWithPages(t)
	s.commit("lax", s.withPolicy(lax))
	s.commit("change", flawed(t))
	s.repo.SetRole("ada", fake.RoleAdmin)
	passing := s.openAs(fake.NewPull{Base: "lax", Head: "change"})
	head := passing.HeadSHA()
	s.expect(s.settled(head), "success")
	failing := s.openAs(fake.NewPull{Base: "main", Head: "change"})
	s.expect(s.settled(head), "failure")

	s.must(passing.SetDraft(t.Context(), true))
	s.must(passing.SetDraft(t.Context(), false))
	s.expect(s.settled(head), "failure", "also the head of pull request 2", `in place of "Passed`)
	s.expectPage("overruled", s.settled(head).DetailsURL, "Overruled Its own verdict is “Passed", "also the head of pull request #2")

	// The button on the newest check accepts the verdict that it shows.
	s.must(failing.Press(t.Context(), "ada", checks.AcceptAction))
	s.expect(s.settled(head), "neutral", "Accepted by ada")
	s.must(failing.Close(t.Context()))
	s.expect(s.settled(head), "success")
}

func TestAPushCancelsTheRunningAuditAndSoDoesClosing(t *testing.T) {
	s := newScene(t)
	brake := s.newBrake()
	brake.apply()
	s.commit("change", flawed(t))
	s.open()
	first := s.pull.HeadSHA()
	brake.awaitBuild()
	defer brake.release()
	s.push("change", unrelated)
	_, err := s.repo.WaitCheck(t.Context(), first, 1)
	s.must(err)
	s.must(s.pull.Close(t.Context()))

	// The builds are still held, so the App is idle only if it has stopped them.
	if check := s.settled(first); check.Conclusion != "cancelled" || !s.repo.Blocks(s.pull.HeadSHA(), checks.Name) || len(s.pull.Comments()) > 0 {
		t.Errorf("check %+v, comments %+v", check, s.pull.Comments())
	}
	s.settled(s.pull.HeadSHA())
}

func TestLateAndDoubledEventsAuditOnlyWhatIsCurrent(t *testing.T) {
	s := newScene(t)
	s.github.Disturb(faketest.Disturbance{Hold: 1, Double: 1})
	s.commit("change", flawed(t))
	s.open()
	first := s.pull.HeadSHA()
	s.push("change", sample(t, "base"))
	s.must(s.github.Release(t.Context()))
	s.expect(s.wait(1), "success")
	if stale, current := s.repo.CheckRuns(first), s.repo.CheckRuns(s.pull.HeadSHA()); len(stale) > 0 || len(current) != 1 {
		t.Errorf("checks %+v and %+v", stale, current)
	}
}

func TestARateLimitIsWaitedOutAndFailsNothing(t *testing.T) {
	s := newScene(t)
	s.github.Inject(faketest.Fault{Path: `/compare/`, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"600"}}})
	s.commit("change", unrelated)
	s.open()
	for ticks := time.Tick(20 * time.Millisecond); !s.logged("waiting out a rate limit"); {
		<-ticks
	}
	if runs := s.repo.CheckRuns(s.pull.HeadSHA()); len(runs) != 1 || runs[0].Status != "in_progress" || s.logged("attempt failed") {
		t.Errorf("checks %+v", runs)
	}
}

func (s *scene) logged(phrase string) bool {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return strings.Contains(s.log.text.String(), phrase)
}
