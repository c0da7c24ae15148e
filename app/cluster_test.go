package app

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/pgtest"
)

// newCluster is a scene on PostgreSQL whose App is the web role alone.
func newCluster(t *testing.T) (s *scene, worker Config) {
	s = newScene(t)
	s.config.DatabaseURL = pgtest.Database(t)
	worker = s.config
	worker.Role = RoleWorker
	s.must(s.app.Close())
	s.config.Role, s.config.Sandbox = RoleWeb, nil
	s.start()
	return s, worker
}

// join starts another process, which the test may close itself.
func (s *scene) join(config Config) *App {
	s.Helper()
	app, err := Start(s.Context(), config)
	s.must(err)
	s.Cleanup(func() { _ = app.Close() })
	return app
}

func (s *scene) status(app *App, method, path string) int {
	s.Helper()
	request, err := http.NewRequestWithContext(s.Context(), method, "http://"+app.Addr().String()+path, nil)
	s.must(err)
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	s.must(response.Body.Close())
	return response.StatusCode
}

func (s *scene) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("it never came to pass that %s", what)
		}
	}
}

func TestRolesAreRefusedWithTheCure(t *testing.T) {
	s := newScene(t)
	for role, cure := range map[Role]string{RoleWeb: "set REFEREE_DATABASE_URL", RoleWorker: "set REFEREE_DATABASE_URL", "cook": "use all, web or worker"} {
		config := s.config
		config.Role = role
		if _, err := Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), cure) {
			t.Errorf("%s got %v", role, err)
		}
	}
}

func TestADrainFinishesWhatRunsAndKeepsWhatArrives(t *testing.T) {
	s := newScene(t)
	s.must(s.app.Close())
	s.config.DrainTimeout = time.Hour
	s.start()
	brake := s.newBrake()
	brake.apply()
	s.commit("change", unrelated)
	s.commit("later", flawed(t))
	s.open()
	brake.awaitBuild()

	closed := make(chan error, 1)
	go func() { closed <- s.app.Close() }()
	s.eventually("the App is not ready", func() bool { return s.status(s.app, http.MethodGet, "/readyz") == http.StatusServiceUnavailable })
	s.eventually("it drains", func() bool { return s.logged("draining timeout=1h") })
	later, err := s.repo.OpenPull(t.Context(), "main", "later", "Later")
	s.must(err)
	deliveries := s.github.Deliveries()
	if health, answer := s.status(s.app, http.MethodGet, "/healthz"), deliveries[len(deliveries)-1].Status; health != http.StatusOK ||
		answer != http.StatusAccepted {
		t.Errorf("while draining, health is %d and a webhook gets %d", health, answer)
	}
	brake.release()
	s.must(<-closed)
	if running, waiting := s.repo.CheckRuns(s.pull.HeadSHA()), s.repo.CheckRuns(later.HeadSHA()); running[0].Conclusion != "success" || len(waiting) > 0 {
		t.Errorf("the running audit ended as %+v, and the later one as %+v", running, waiting)
	}
	s.start()
	s.expect(s.settled(later.HeadSHA()), "failure")
}

func TestWhatADrainCutsShortGoesToAnotherWorker(t *testing.T) {
	s, worker := newCluster(t)
	worker.DrainTimeout = 50 * time.Millisecond
	leaving := s.join(worker) // It shares its folder with the web role.
	if _, err := Start(t.Context(), worker); err == nil || !strings.Contains(err.Error(), "its own data folder") {
		t.Fatalf("a second worker in the folder got %v", err)
	}
	if hook, ready := s.status(leaving, http.MethodPost, "/webhook"), s.status(leaving, http.MethodGet, "/readyz"); hook != http.StatusNotFound ||
		ready != http.StatusOK {
		t.Errorf("a worker answers a webhook with %d and readiness with %d", hook, ready)
	}
	brake := s.newBrake()
	brake.apply()
	s.commit("change", unrelated)
	s.open()
	brake.awaitBuild()

	s.must(os.Remove(brake.pipe)) // The next build does not wait.
	defer brake.writer.Close()
	worker.DataDir = t.TempDir()
	s.join(worker)
	s.must(leaving.Close())
	s.expect(s.wait(1), "success")
	if checks := s.repo.CheckRuns(s.pull.HeadSHA()); len(checks) != 1 || !s.logged("handed back") || s.logged("attempt failed") {
		t.Errorf("not handed back for free, with the checks %+v", checks)
	}
}

func TestAnUninstallPurgesTheCacheOfAWorkerThatWasDown(t *testing.T) {
	s, worker := newCluster(t)
	cached := func() int {
		entries, err := os.ReadDir(filepath.Join(worker.DataDir, "cache"))
		s.must(err)
		return len(entries)
	}
	down := s.join(worker)
	s.propose(unrelated)
	kept := cached()
	installation, err := s.github.Install(t.Context(), fake.NewInstallation{Account: "other"})
	s.must(err)
	s.repo, err = s.github.NewRepo(t.Context(), fake.RepoOptions{Owner: "other", Name: "server"})
	s.must(err)
	s.commit("main", sample(t, "base"))
	s.propose(unrelated)
	s.must(down.Close())

	other := worker
	other.DataDir = t.TempDir()
	s.join(other)
	s.must(installation.Uninstall(t.Context()))
	s.must(s.app.Idle(t.Context()))
	if kept == 0 || cached() <= kept {
		t.Fatalf("%d entries for one repository, and %d for two", kept, cached())
	}
	back := s.join(worker)
	s.eventually("the cache is purged", func() bool { return cached() <= kept })
	if s.must(back.Close()); cached() != kept {
		t.Errorf("%d are left of the other installation's %d entries", cached(), kept)
	}
}

func TestTheAppOutlastsTheLossOfItsDatabase(t *testing.T) {
	s, worker := newCluster(t)
	working := s.join(worker)
	brake := s.newBrake()
	brake.apply()
	s.commit("change", unrelated)
	s.commit("later", flawed(t))
	s.open()
	brake.awaitBuild()

	address, err := url.Parse(worker.DatabaseURL)
	s.must(err)
	name := strings.TrimPrefix(address.Path, "/")
	pgtest.Exec(t, "ALTER DATABASE "+name+" ALLOW_CONNECTIONS FALSE")
	pgtest.Exec(t, "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '"+name+"'")
	for _, app := range []*App{s.app, working} {
		if health, ready := s.status(app, http.MethodGet, "/healthz"), s.status(app, http.MethodGet, "/readyz"); health != http.StatusOK ||
			ready != http.StatusServiceUnavailable {
			t.Errorf("without a database, health is %d and readiness %d", health, ready)
		}
	}
	later, err := s.repo.OpenPull(t.Context(), "main", "later", "Later")
	s.must(err)
	deliveries := s.github.Deliveries()
	refused := deliveries[len(deliveries)-1]
	if refused.Status != http.StatusServiceUnavailable {
		t.Errorf("a delivery that was not stored got %d", refused.Status)
	}
	brake.release()
	s.eventually("the audit meets the fault", func() bool { return s.logged("attempt failed") })

	pgtest.Exec(t, "ALTER DATABASE "+name+" ALLOW_CONNECTIONS TRUE")
	s.eventually("the App is ready", func() bool { return s.status(s.app, http.MethodGet, "/readyz") == http.StatusOK })
	_, err = s.github.Redeliver(t.Context(), refused) // The App would ask within a minute.
	s.must(err)
	s.expect(s.wait(1), "success")
	s.expect(s.settled(later.HeadSHA()), "failure")
	if password, _ := address.User.Password(); password != "" && s.logged(password) {
		t.Error("the password was logged")
	}
}
