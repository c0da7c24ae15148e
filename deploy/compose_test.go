package deploy

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
)

// stack is the Compose files, unchanged, with a .env file beside them. It uses the host's engine, since
// one of its own needs a privileged container, which not every test machine allows.
type stack struct {
	engine
	dir, name string
}

func newStack(e engine, settings ...string) stack {
	s := stack{engine: e, dir: e.TempDir(), name: uniqueName()}
	for _, name := range []string{"compose.yaml", "host-engine.yaml"} {
		write(e.T, s.dir, name, read(e.T, "compose", name))
	}
	write(e.T, s.dir, ".env", strings.Join(append(settings, "COMPOSE_FILE=compose.yaml:host-engine.yaml", "APP_IMAGE="+e.image(),
		"ENGINE_SOCKET="+e.socket(), "ENGINE_GROUP="+e.group(),
		"PUBLISH=127.0.0.1:0", // The engine picks a port.
	), "\n"))
	e.Cleanup(func() {
		if e.Failed() {
			e.Log(s.run("logs"))
		}
		s.run("down", "--volumes")
	})
	return s
}

func (s stack) compose(args ...string) *exec.Cmd {
	cmd := s.client("docker-compose", append([]string{"--project-name", s.name}, args...)...)
	cmd.Dir = s.dir
	return cmd
}

func (s stack) run(args ...string) string {
	s.Helper()
	return succeed(s.T, s.compose(args...))
}

func find(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("want %s in:\n%s", pattern, text)
	}
	return html.UnescapeString(match[1])
}

// createApp fills in the forms of set-up and of GitHub.
func createApp(t *testing.T, root, link string) {
	t.Helper()
	jar, err := cookiejar.New(nil)
	must(t, err)
	browser := &http.Client{Jar: jar}
	post := func(address string, form url.Values) string {
		response, err := browser.PostForm(address, form)
		must(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		must(t, err)
		return string(page)
	}
	ask := post(root+link, nil)
	review := post(root+"/setup", url.Values{"proof": {find(t, `name="proof" value="([^"]+)"`, ask)}, "public-url": {root}})
	manifest := url.Values{"manifest": {find(t, `name="manifest" value="([^"]+)"`, review)}, "name": {"MCP Referee"}}
	contains(t, post(find(t, `action="(http://127\.0\.0\.1:[^"]+)"`, review), manifest), "Install the App")
}

func TestComposeGoesFromSetUpToAnAuditedPullRequest(t *testing.T) {
	t.Parallel()
	e := testEngine(t)
	need(t, "docker-compose")
	github := faketest.Start(t)
	github.AllowLoopbackWebhook()
	var pings atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		pings.Add(1)
		_, _ = io.WriteString(w, "{}")
	}))
	defer registry.Close()

	// The App has no npm and no setting for it: only the image knows this registry.
	build := e.docker("build", "--quiet", "--tag=referee-test/mirrored", "-")
	build.Stdin = strings.NewReader("FROM referee-test/node\nENV NPM_CONFIG_REGISTRY=" + registry.URL)
	succeed(t, build)

	s := newStack(e, "REFEREE_GITHUB_URL="+github.URL(), "REFEREE_IMAGES=node=referee-test/mirrored,default=referee-test/mirrored")
	s.run("up", "--wait", "--no-build")
	app := s.run("ps", "--quiet", "referee")
	e.lend(github.URL(), "container:"+app)
	e.lend(registry.URL, "container:"+app)
	root := e.reach("host", find(t, `127\.0\.0\.1:(\d+)`, s.run("port", "referee", "8080")))

	createApp(t, root, find(t, `(/setup\?token=\S+)`, s.run("logs", "referee")))
	expectAudit(t, github, "npm ping")
	if pings.Load() == 0 {
		t.Error("the install did not reach the image's registry")
	}

	contains(t, s.run("exec", "-T", "referee", "mcp-referee", "doctor"), "docker")
	contains(t, s.run("exec", "-T", "referee", "cat", "/proc/1/status"), "Uid:\t65532\t", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1")
	s.run("stop")
	if status := e.do("inspect", "--format={{.State.ExitCode}}", app); status != "0" {
		t.Errorf("the App stopped with status %s", status)
	}

	// The credentials outlast the container, and can be taken to a cluster.
	out := t.TempDir()
	s.run("up", "--no-start", "--no-build", "--force-recreate", "referee")
	s.run("cp", "referee:/data/credentials", out)
	if id := read(t, out, "credentials/app-id"); id != fmt.Sprint(github.App().ID) {
		t.Errorf("the stored id is %q", id)
	}
}

// expectPrivateEngine checks the command line of a docker:dind container.
func expectPrivateEngine(t *testing.T, args []string) {
	t.Helper()
	line := strings.Join(args, " ")
	if !strings.HasPrefix(line, "dockerd --host=unix:///run/engine/docker.sock --group=65532 ") || strings.Contains(line, "tcp:") {
		t.Errorf("the engine must listen on the App's socket alone, but runs %s", line)
	}
	contains(t, line, "--storage-driver=overlay2", "--bridge=none --iptables=false --ip6tables=false")
}

func TestComposeHasAnEngineOfItsOwnByDefault(t *testing.T) {
	t.Parallel()
	need(t, "docker-compose")
	var model struct {
		Services map[string]struct {
			Command []string
			Volumes []struct{ Type, Source string }
			Ports   []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	file := write(t, t.TempDir(), "compose.yaml", read(t, "compose/compose.yaml"))
	must(t, json.Unmarshal([]byte(succeed(t, command("docker-compose", "--file", file, "config", "--format=json"))), &model))
	expectPrivateEngine(t, model.Services["engine"].Command)
	for name, service := range model.Services {
		for _, volume := range service.Volumes {
			if volume.Type != "volume" {
				t.Errorf("%s mounts the host's %s", name, volume.Source)
			}
		}
		for _, port := range service.Ports {
			if name != "referee" || port.HostIP != "127.0.0.1" {
				t.Errorf("%s is published on %q", name, port.HostIP)
			}
		}
	}
}
