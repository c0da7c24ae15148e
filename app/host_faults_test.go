package app

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

func TestARegistryThatIsDownIsTriedAgainAndThenBlamed(t *testing.T) {
	var failuresLeft atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if failuresLeft.Add(-1) >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("{}"))
	}))
	t.Cleanup(registry.Close)
	s := newNodeScene(t, sandbox.Options{Mirrors: []string{"npm=" + registry.URL}})
	s.commit("main", files{".npmrc": fake.Text("fetch-retries=0\n")})
	failuresLeft.Store(1 << 20)
	check := s.propose(unrelated)
	s.expect(check, "failure", "a package registry is down", "answered 503", "no fault of this pull request")
	if strings.Contains(check.Summary, registry.Listener.Addr().String()) {
		t.Errorf("the check names the operator's mirror:\n%s", check.Summary)
	}

	failuresLeft.Store(1)
	s.commit("main", files{config.Path: fake.Text(`servers: [{name: notes, install: "", start: sh recorded/replay.sh}]`)})
	s.commit("change", files{config.Path: fake.Text(`servers: [{name: notes, install: npm ping, start: sh recorded/replay.sh}]`)})
	s.expect(s.wait(1), "success")
	if failuresLeft.Load() >= 0 {
		t.Error("the install was not tried again")
	}
}

func TestAFullDiskBlocksAndIsNotTheAuthorsFault(t *testing.T) {
	t.Run("under the checkouts", func(t *testing.T) {
		s := newScene(t)
		sandboxtest.MountDisk(t, s.config.checkoutDir(), "size=4k")
		s.expect(s.propose(unrelated), "failure", "the App's disk is full", "no fault of this pull request")
	})
	t.Run("under the sandboxes", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		sandboxtest.MountDisk(t, dir, "size=1m")
		s := newSceneWith(t, sandbox.Options{Backend: sandbox.None, Dir: dir})
		s.commit("main", files{config.Path: fake.Text(`servers: [{install: "head -c 2000000 /dev/zero >package", start: sh recorded/replay.sh}]`)})
		s.expect(s.propose(unrelated), "failure", "the App's disk is full", "no fault of this pull request")
	})
}
