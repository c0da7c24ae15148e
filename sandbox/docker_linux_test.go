package sandbox_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/client"

	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// overTCP returns a TCP address that leads to the test engine's socket.
func overTCP(t *testing.T, socket string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	pass := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(to, from) // either end may hang up
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("unix", socket)
			if err != nil {
				near.Close()
				continue
			}
			go pass(near, far)
			go pass(far, near)
		}
	}()
	return "tcp://" + listener.Addr().String()
}

func TestEngineOverTCPThatCannotSeeOurFiles(t *testing.T) {
	t.Parallel()
	opts := sandboxtest.DockerOptions(t)
	socket := strings.TrimPrefix(opts.DockerHost, "unix://")
	dir, err := os.MkdirTemp("/tmp", "referee-hidden-") // .ci/docker-engine gives the engine another /tmp
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	pid, err := os.ReadFile(filepath.Join(filepath.Dir(socket), "pid"))
	must(t, err)
	if _, err := os.Stat("/proc/" + string(pid) + "/root" + dir); err == nil {
		t.Fatal("the engine sees this process's /tmp; start it with .ci/docker-engine")
	}
	writeFile(t, filepath.Join(dir, "files/note"), "arrived", 0o644)

	opts.Backend, opts.DockerHost, opts.Dir = sandbox.Auto, overTCP(t, socket), filepath.Join(dir, "state")
	opts.Limits = sandbox.Limits{CPUs: 0.75}
	runner := newRunner(t, opts)
	equal(t, "Auto's choice", runner.Backend(), sandbox.Docker)
	w := open(t, runner, filepath.Join(dir, "files"))
	p := starter(w.Start).process(t, shell("cat note; echo; read -r line"))
	equal(t, "the file", readLine(t, p.Stdout), "arrived")

	inspected, err := engineClient(t).ContainerInspect(t.Context(), runningContainer(t, opts.Dir), client.ContainerInspectOptions{})
	must(t, err)
	for _, mount := range inspected.Container.Mounts {
		equal(t, "the kind of "+mount.Destination, mount.Type, "volume")
		equal(t, "is writable: "+mount.Destination, mount.RW, mount.Destination == "/sandbox")
	}
	host := inspected.Container.HostConfig
	equal(t, "log driver", host.LogConfig.Type, "none")
	equal(t, "cores", float64(host.CPUQuota)/float64(host.CPUPeriod) == 0.75, !admitsGap(runner, "CPU"))
}

func TestRuntimePicksTheImage(t *testing.T) {
	t.Parallel()
	runner := newRunner(t, sandbox.Options{Backend: sandbox.Docker, Images: []string{"node@18=" + shellImage}})
	equal(t, "bun's image", identity(t, runner, "bun@1.2"), identity(t, runner, "node"))
	equal(t, "one image for both versions", identity(t, runner, "node@18") == identity(t, runner, "node@22"), false)
	check(t, openSpec(t, runner, sandbox.Spec{Files: t.TempDir(), Runtime: "node@18.2"}), fact{"command -v node", ""})
}

// fakeEngine stands in for an engine with no cgroups, and a registry that has
// only node:22.
type fakeEngine struct {
	mu    sync.Mutex
	pulls []string
	has   bool
}

func (e *fakeEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	type object = map[string]any
	status, reply := http.StatusOK, object{}
	switch name := path.Base(r.URL.Query().Get("fromImage")) + ":" + r.URL.Query().Get("tag"); {
	case strings.HasSuffix(r.URL.Path, "/_ping"):
		w.Header().Set("Api-Version", "1.44")
	case strings.HasSuffix(r.URL.Path, "/version"):
		reply = object{"Os": "linux", "Arch": runtime.GOARCH}
	case strings.HasSuffix(r.URL.Path, "/info"):
		reply = object{"Runtimes": object{"runc": object{}}}
	case strings.HasSuffix(r.URL.Path, "/images/node:22/json") && e.has:
		reply = object{"Id": "sha256:22"}
	case strings.HasSuffix(r.URL.Path, "/images/create"):
		e.pulls = append(e.pulls, name)
		switch name {
		case "node:22":
			e.has, reply = true, object{"status": "Downloaded"}
		case "node:20":
			reply = object{"errorDetail": object{"message": "toomanyrequests"}}
		default:
			status, reply = http.StatusNotFound, object{"message": "manifest unknown"}
		}
	default:
		status, reply = http.StatusNotFound, object{"message": "no such thing"}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // the client reports a bad answer
}

func (e *fakeEngine) pulled() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return fmt.Sprint(e.pulls)
}

func (e *fakeEngine) options(t *testing.T) sandbox.Options {
	server := httptest.NewServer(e)
	t.Cleanup(server.Close)
	return sandbox.Options{Backend: sandbox.Docker, Dir: t.TempDir(), DockerHost: "tcp://" + server.Listener.Addr().String()}
}

func TestPulling(t *testing.T) {
	var engine fakeEngine
	runner, err := sandbox.New(t.Context(), engine.options(t))
	must(t, err)
	equal(t, "pulls by New", engine.pulled(), "[]")
	for _, runtime := range []string{"node@99", "node@99", "node"} {
		equal(t, runtime, identity(t, runner, runtime), "sha256:22")
	}
	equal(t, "pulls", engine.pulled(), "[node:99 node:22]")

	var log bytes.Buffer
	_, err = runner.Open(t.Context(), sandbox.Spec{Files: t.TempDir(), Runtime: "node@20", Log: &log})
	errorMentions(t, err, "pull node:20: the package registry docker.io answered 429 Too Many Requests", "REFEREE_IMAGES")
	equal(t, "log", log.String(), "Pulling node:20\npull node:20: toomanyrequests\n")
}

func TestWhatAnEngineLacks(t *testing.T) {
	opts := new(fakeEngine).options(t)
	runner, err := sandbox.New(t.Context(), opts)
	must(t, err)
	for _, limit := range []string{"memory", "process", "CPU"} {
		equal(t, "admits to the "+limit+" limit", admitsGap(runner, limit), true)
	}

	opts.Backend, opts.DockerRuntime = sandbox.Auto, "runsc"
	_, err = sandbox.New(t.Context(), opts)
	equal(t, "is ErrUnavailable", errors.Is(err, sandbox.ErrUnavailable), true)
	errorMentions(t, err, `no runtime "runsc", only runc`)
}
