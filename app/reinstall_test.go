package app

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
	"github.com/mcp-referee/mcp-referee/app/pgtest"
	"github.com/mcp-referee/mcp-referee/checks"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// leafReleases are the code of versions 1.0.0, 2.0.0 and 3.0.0 of the package leaf.
var leafReleases = []string{"exports.greet = () => {}", "exports.hello = () => {}", "exports.greet = () => {}"}

// packageScene has a published server on main, whose range lets in each release of leaf.
type packageScene struct {
	*scene
	// released counts the releases that the registry has, and with none it is down.
	released atomic.Int32
	tip      string
}

func (s *packageScene) serveLeaf(w http.ResponseWriter, r *http.Request) {
	var major int
	switch _, err := fmt.Sscanf(path.Base(r.URL.Path), "leaf-%d.0.0.tgz", &major); {
	case s.released.Load() == 0:
		w.WriteHeader(http.StatusServiceUnavailable)
	case err == nil:
		compressed := gzip.NewWriter(w)
		archive := tar.NewWriter(compressed)
		for name, content := range map[string]string{"package.json": fmt.Sprintf(`{"name":"leaf","version":"%d.0.0"}`, major), "index.js": leafReleases[major-1]} {
			_ = archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(content))})
			_, _ = archive.Write([]byte(content))
		}
		_, _ = archive.Close(), compressed.Close()
	case r.URL.Path == "/leaf":
		var versions []string
		for major := range s.released.Load() {
			versions = append(versions, fmt.Sprintf(`"%d.0.0":{"name":"leaf","version":"%[1]d.0.0","dist":{"tarball":"http://%s/leaf/-/leaf-%[1]d.0.0.tgz"}}`,
				major+1, r.Host))
		}
		_, _ = fmt.Fprintf(w, `{"name":"leaf","dist-tags":{"latest":"%d.0.0"},"versions":{%s}}`, len(versions), strings.Join(versions, ","))
	default:
		http.NotFound(w, r)
	}
}

const (
	publishedManifest = `{
  "name": "example-notes", "version": "1.0.0", "bin": "index.js",
  "dependencies": {"leaf": ">=1.0.0"},
  "peerDependencies": {"@modelcontextprotocol/sdk": "*"}, "peerDependenciesMeta": {"@modelcontextprotocol/sdk": {"optional": true}}
}
`
	publishedServer = `#!/usr/bin/env node
require("leaf").greet();
require("node:child_process").spawn("sh", ["recorded/replay.sh"], { stdio: "inherit", cwd: __dirname });
`
)

func newPackageScene(t *testing.T, database func(testing.TB) string) *packageScene {
	s := &packageScene{}
	s.released.Store(1)
	registry := httptest.NewServer(http.HandlerFunc(s.serveLeaf))
	t.Cleanup(registry.Close)
	var databaseURL string
	if database != nil {
		databaseURL = database(t) // It comes first, so that it outlives the App.
	}
	s.scene = newNodeScene(t, sandbox.Options{Mirrors: []string{"npm=" + registry.URL}})
	s.config.DatabaseURL = databaseURL
	s.withPages()
	s.pushMain(files{"package.json": fake.Text(publishedManifest), "index.js": fake.Text(publishedServer)})
	return s
}

func (s *packageScene) pushMain(changes files) {
	var err error
	s.tip, err = s.repo.Push(s.Context(), fake.Push{Branch: "main", Message: "Change", Files: changes})
	s.must(err)
	s.must(s.app.Idle(s.Context()))
}

// nextDay makes the run that is due, and wants the tip's checks to have these conclusions. It gives the last one.
func (s *packageScene) nextDay(conclusions ...string) fake.CheckRun {
	s.Helper()
	s.must(s.app.store.QueueReinstall(s.Context(), 0))
	return s.expectConclusions(conclusions...)
}

func (s *packageScene) expectConclusions(want ...string) fake.CheckRun {
	s.Helper()
	newest := s.settled(s.tip)
	var got []string
	for _, check := range s.repo.CheckRuns(s.tip) {
		if got = append(got, check.Conclusion); check.Name != checks.ReinstallName {
			s.Errorf("the branch has a check named %s", check.Name)
		}
	}
	if !slices.Equal(got, want) {
		s.Fatalf("want the checks %q, got %q, the last with:\n%s", want, got, newest.Summary)
	}
	return newest
}

func TestAReleaseThatBreaksAFreshInstallIsToldOnce(t *testing.T) {
	for name, database := range map[string]func(testing.TB) string{"sqlite": nil, "postgres": pgtest.Database} {
		t.Run(name, func(t *testing.T) {
			s := newPackageScene(t, database)
			s.nextDay()
			s.released.Store(2)
			s.github.Inject(faketest.Fault{Method: http.MethodPost, Path: `/check-runs$`, AfterEffect: true})
			broken := s.nextDay("failure")
			s.expect(broken, "failure", "A fresh install is broken", "very commit worked", "`leaf` from `1.0.0` to `2.0.0`", "greet is not a function")
			s.nextDay("failure")

			s.expect(s.propose(unrelated), "success", "Already on the base", "package/broken")
			if comments := s.pull.Comments(); len(comments) > 0 {
				t.Errorf("someone else's release has earned the comments %+v", comments)
			}

			s.released.Store(3)
			s.expect(s.nextDay("failure", "success"), "success", "A fresh install works")
		})
	}
}

func TestAFreshInstallFollowsTheBranchAndItsButtons(t *testing.T) {
	s := newPackageScene(t, nil)
	s.released.Store(2)
	s.repo.SetArchived(true)
	s.nextDay()
	s.repo.SetArchived(false)
	s.pushMain(unrelated) // Its install is from the cache.
	s.nextDay("failure")

	broken := s.tip
	s.pushMain(files{"package.json": fake.Text(strings.Replace(publishedManifest, ">=1.0.0", "^1.0.0", 1))})
	s.nextDay("success")
	s.must(s.repo.Rerun(t.Context(), s.tip, false))
	s.expectConclusions("success", "success")
	s.must(s.repo.Rerun(t.Context(), broken, true))
	if s.expectConclusions("success", "success"); len(s.repo.CheckRuns(broken)) != 2 || s.settled(broken).Conclusion != "failure" {
		t.Errorf("the older commit has %+v", s.repo.CheckRuns(broken))
	}
	s.nextDay("success", "success")

	s.must(s.repo.Installation().Suspend(t.Context()))
	s.stages()
	s.nextDay("success", "success")
	s.expectStages("")
}

func TestAnOutageIsNoResultOfAFreshInstall(t *testing.T) {
	s := newPackageScene(t, nil)
	// Without a cache the checkout meets each release and outage first, and it can tell npm not to wait.
	s.pushMain(files{".npmrc": fake.Text("fetch-retries=0\n")})
	s.config.CacheBytes = 0
	s.withPages()
	s.released.Store(2)
	s.expect(s.nextDay("failure"), "failure", "The checkout itself fails", "greet is not a function")

	s.released.Store(0)
	if s.nextDay("failure"); !s.logged("could not be installed afresh") {
		t.Error("the outage was not met")
	}
	s.must(s.repo.Rerun(t.Context(), s.tip, false))
	s.expect(s.expectConclusions("failure", "failure"), "failure", "registry is down", "says nothing about the package")
	s.released.Store(2)
	s.expect(s.nextDay("failure", "failure", "failure"), "failure", "A fresh install is broken")
}

func TestAPullRequestThatBreaksThePackageIsShownItsLog(t *testing.T) {
	s := newPackageScene(t, nil)
	check := s.propose(files{"package.json": fake.Text(strings.Replace(publishedManifest, `"dependencies"`, `"devDependencies"`, 1))})
	s.expect(check, "failure", "package/broken", "The end of the package's log", "Cannot find module 'leaf'")
	comments := s.pull.Comments()
	if len(comments) != 1 || len(check.Annotations) != 1 || check.Annotations[0].Path != "package.json" {
		t.Fatalf("the comments are %+v, and the annotations %+v", comments, check.Annotations)
	}
	for _, phrase := range []string{"The end of the package's log", "Cannot find module 'leaf'", "head package · pack"} {
		if page := s.visit(check.DetailsURL).text(); !strings.Contains(page, phrase) {
			t.Errorf("the page lacks %q:\n%s", phrase, page)
		}
	}
}

func TestAPackageThatIsNotTriedEarnsNoComment(t *testing.T) {
	s := newNodeScene(t, sandbox.Options{})
	if s.expect(s.propose(unrelated), "success", "was not tried as users install it, because its `package.json` lacks"); len(s.pull.Comments()) > 0 {
		t.Errorf("comments %+v", s.pull.Comments())
	}
}
