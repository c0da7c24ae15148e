package app

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
)

func TestInstallingAuditsWhatIsThereAndUninstallingForgetsIt(t *testing.T) {
	s := newScene(t)
	var err error
	s.repo, err = s.github.NewRepo(t.Context(), fake.RepoOptions{Owner: "other", Name: "server"})
	s.must(err)
	s.commit("main", sample(t, "base"))
	s.commit("change", flawed(t))
	s.open()
	installation, err := s.github.Install(t.Context(), fake.NewInstallation{Account: "other"})
	s.must(err)
	check := s.wait(1)
	s.expect(check, "failure")
	hasBaseline := func() bool {
		return slices.ContainsFunc(s.repo.Analyses(), func(a fake.Analysis) bool {
			return a.Ref == "refs/heads/main" && a.CommitSHA == s.repo.Tip("main") && a.Status == "complete"
		})
	}
	if !hasBaseline() {
		t.Errorf("no baseline in %+v", s.repo.Analyses())
	}

	// A pull request reads what the default branch's run has kept.
	s.push("main", unrelated)
	if s.settled(s.repo.Tip("main")); !hasBaseline() {
		t.Errorf("no new baseline in %+v", s.repo.Analyses())
	}
	s.stages()
	_, err = s.pull.Rebase(t.Context(), "contributor")
	s.must(err)
	s.expect(s.wait(1), "failure")
	s.expectStages("head start, base cached")

	s.must(installation.Uninstall(t.Context()))
	s.must(s.app.Idle(t.Context()))
	s.expectForgotten(check)
}

func TestAnUninstallWhoseEventIsLostIsNoticedByTheNextJob(t *testing.T) {
	s := newScene(t)
	check := s.propose(unrelated)
	s.github.Disturb(faketest.Disturbance{Hold: 1})
	s.commit("change", flawed(t))
	late := s.github.Held()
	s.must(s.repo.Installation().Uninstall(t.Context()))
	s.must(s.github.Release(t.Context(), late...))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s.must(s.app.Idle(ctx))
	s.expectForgotten(check)
}

func (s *scene) expectForgotten(check fake.CheckRun) {
	s.Helper()
	run, err := s.app.store.Run(s.Context(), check.ExternalID)
	s.must(err)
	if cached, err := os.ReadDir(filepath.Join(s.config.DataDir, "cache")); run.ID != "" || len(cached) > 0 || err != nil {
		s.Errorf("left %+v and %v, %v", run, cached, err)
	}
}
