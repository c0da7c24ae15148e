package app

import (
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/checks"
)

func TestTurningARuleOffAndBreakingItIsBlockedUntilThatPolicyIsMerged(t *testing.T) {
	const off = "rules: {tools/destructive-without-hint: off}"
	s := newScene(t)
	change := sample(t, "head")
	change[config.Path] = s.withPolicy(off)[config.Path]
	s.expect(s.propose(change), "failure", "1 new error",
		"`rules.tools/destructive-without-hint` from the default to `off`", "Under the edited policy this change would pass", "mcp-referee.yml` on `main`")

	s.push("main", s.withPolicy(off))
	s.expect(s.wait(2), "success", "1 finding ignored by the policy")
	s.push("main", s.withPolicy(off+" # The same policy."))
	if s.settled(s.pull.HeadSHA()); len(s.repo.CheckRuns(s.pull.HeadSHA())) != 2 {
		t.Error("a push that left the policy alone had the pull request judged again")
	}
}

func TestABrokenPolicyFallsBackToTheLastValidOne(t *testing.T) {
	s := newScene(t)
	broken := s.withPolicy("gate: {fail_on: error}")
	s.commit("main", broken)
	s.expect(s.propose(flawed(t)), "failure", "base branch's config is not valid", "Did you mean `fail-on`?")

	// The pull request still carries the broken file, which is not its doing.
	s.push("main", s.withPolicy(lax))
	s.expect(s.wait(2), "success")
	s.push("main", broken)
	s.push("change", unrelated)
	s.expect(s.wait(1), "success", "Did you mean `fail-on`?", "The last valid one stands in for it.")

	// The same goes for a file that cannot even be read.
	s.push("main", s.withPolicy(strings.Repeat("#", 64<<10)))
	_, err := s.pull.Rebase(t.Context(), "contributor")
	s.must(err)
	s.expect(s.settled(s.pull.HeadSHA()), "success", "The last valid one stands in for it.")
}

func TestTheOrganisationSuppliesTheKeysThatARepositoryLeavesOut(t *testing.T) {
	s := newScene(t)
	defaults, err := s.github.CreateRepo("example", ".github")
	s.must(err)
	setDefaults := func(policy string) {
		_, err := defaults.Push(t.Context(), fake.Push{Branch: "main", Message: "Policy", Files: files{config.Path: fake.Text(policy)}})
		s.must(err)
	}
	s.commit("main", s.withPolicy("gate: {min-score: 0}"))
	s.expect(s.propose(flawed(t)), "failure")
	setDefaults("gate: {fail-on: none, min-score: 99}")
	s.expect(s.wait(2), "success", "`example/.github` for `gate.fail-on`.")

	s.must(defaults.Installation().RemoveRepos(t.Context(), defaults))
	s.must(s.pull.Rerun(t.Context()))
	s.expect(s.wait(3), "success", "cannot see that repository any more", "The last valid one stands in for it.")
}

func TestWhoMayAccept(t *testing.T) {
	s := newScene(t)
	for user, role := range map[string]fake.Role{
		"reader": fake.RoleTriage, "contributor": fake.RoleWrite, "pusher": fake.RoleWrite, "walter": fake.RoleMaintain, "ada": fake.RoleAdmin,
	} {
		s.repo.SetRole(user, role)
	}
	_, err := s.repo.Push(t.Context(), fake.Push{Branch: "change", By: "pusher", Author: "ada", Message: "Change", Files: flawed(t)})
	s.must(err)
	s.expect(s.propose(), "failure")
	press := func(user string) fake.CheckRun {
		s.must(s.pull.Press(t.Context(), user, checks.AcceptAction))
		return s.settled(s.pull.HeadSHA())
	}
	s.expect(press("reader"), "failure", "`reader` has no write access")
	s.expect(press("contributor"), "failure", "`contributor` wrote or pushed")
	declined := press("pusher")
	if s.expect(declined, "failure", "`pusher` wrote or pushed"); strings.Count(declined.Summary, "Not accepted") != 1 {
		t.Errorf("earlier reasons stay:\n%s", declined.Summary)
	}
	s.expect(press("walter"), "neutral", "Accepted by walter")

	s.push("main", s.withPolicy("gate: {accept: admin}"))
	s.expect(s.settled(s.pull.HeadSHA()), "failure")
	s.expect(press("walter"), "failure", "only admins may accept")
	s.expect(press("ada"), "neutral", "Accepted by ada")
}

func TestAnAcceptanceHoldsForOneCommitAndBaseAndForItsMergeGroup(t *testing.T) {
	s := newSceneWithPages(t)
	s.repo.SetRole("walter", fake.RoleWrite)
	s.commit("release", unrelated)
	s.expect(s.propose(flawed(t)), "failure")
	s.must(s.pull.Press(t.Context(), "walter", checks.AcceptAction))
	s.expect(s.wait(2), "neutral", "Accepted by walter")

	group, err := s.pull.Enqueue(t.Context())
	s.must(err)
	s.expect(s.settled(group.HeadSHA), "neutral", "Accepted by walter")
	s.expectPage("merge-group", s.settled(group.HeadSHA).DetailsURL, "Pull request #1 in the merge queue", "Accepted by walter", "What would block")

	// A stricter gate holds more against the commit than walter saw.
	s.push("main", s.withPolicy("gate: {min-score: 99}"))
	s.expect(s.settled(s.pull.MergeGroup().HeadSHA), "failure", "gate.min-score")
	s.must(s.pull.Retarget(t.Context(), "release"))
	s.expect(s.settled(s.pull.HeadSHA()), "failure")

	s.must(s.pull.Press(t.Context(), "walter", checks.AcceptAction))
	s.expect(s.settled(s.pull.HeadSHA()), "neutral")
	s.push("change", files{"more.md": fake.Text("Words.")})
	s.expect(s.wait(1), "failure")
}
