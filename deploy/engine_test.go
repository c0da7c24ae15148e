package deploy

import (
	"context"
	"crypto/rand"
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

var wholeImage = flag.Bool("whole-image", false, "compile the program in Docker too, on the images of `.ci/docker-engine debian`")

// engine is the one that .ci/docker-engine started. It has its own network, and cannot see /tmp.
type engine struct {
	*testing.T
	host string
}

func testEngine(t *testing.T) engine {
	t.Helper()
	return engine{t, sandboxtest.DockerOptions(t).DockerHost}
}

// client is a program that talks to the engine.
func (e engine) client(program string, args ...string) *exec.Cmd {
	cmd := command(program, args...)
	cmd.Env = append(cmd.Env, "DOCKER_HOST="+e.host, "DOCKER_BUILDKIT=0")
	return cmd
}

// docker is the client that came with the engine.
func (e engine) docker(args ...string) *exec.Cmd {
	return e.client(filepath.Join(filepath.Dir(strings.TrimPrefix(e.host, "unix://")), "usr/bin/docker"), args...)
}

func (e engine) do(args ...string) string {
	e.Helper()
	return succeed(e.T, e.docker(args...))
}

// start runs a container until the test ends.
func (e engine) start(args ...string) string {
	e.Helper()
	id := e.do(append([]string{"run", "--detach"}, args...)...)
	e.Cleanup(func() { e.do("rm", "--force", "--volumes", id) })
	return id
}

// sharedDir is a folder that containers can mount.
func (e engine) sharedDir() string {
	dir, err := os.MkdirTemp("/var/tmp", "referee-shared-")
	must(e.T, err)
	e.Cleanup(func() { must(e.T, os.RemoveAll(dir)) })
	return dir
}

var imageBuild struct {
	sync.Mutex
	done bool
}

// image builds the Dockerfile. Unless the whole is asked for, the first stage is replaced by this host's build.
func (e engine) image() string {
	e.Helper()
	const name = "referee-test/app"
	imageBuild.Lock()
	defer imageBuild.Unlock()
	switch {
	case imageBuild.done:
	case *wholeImage:
		e.do("build", "--network=none", "--tag", name, "--build-arg=BUILD_IMAGE=referee-test/golang", "--build-arg=RUNTIME_IMAGE=referee-test/debian",
			"--build-arg=VERSION=v1.2.3", "..")
		contains(e.T, e.do("run", "--rm", "--network=none", name, "--version"), "v1.2.3")
	default:
		stages := strings.Split(read(e.T, "../Dockerfile"), "\nFROM ")
		stages[1] = "scratch AS build\nCOPY mcp-referee /"
		build := e.docker("build", "--network=none", "--tag", name, "--build-arg=RUNTIME_IMAGE=referee-test/runtime", "--file=-", filepath.Dir(program(e.T)))
		build.Stdin = strings.NewReader(strings.Join(stages, "\nFROM "))
		succeed(e.T, build)
	}
	imageBuild.done = true
	return name
}

// relay runs a container in a network, which passes connections from one address to another. Each is a port on loopback, or a socket in dir.
func (e engine) relay(network, dir, from, to string) {
	e.Helper()
	const script = `const net = require("net"), [from, to] = process.argv.slice(1).map(at => +at ? {host: "127.0.0.1", port: +at} : {path: at, writableAll: true});
		net.createServer(near => require("stream").pipeline(near, net.connect(to), near, () => {})).listen(from, () => console.log("listening"))`
	id := e.start("--network", network, "--volume", dir+":"+dir, "referee-test/node", "node", "-e", script, from, to)
	e.await("the relay", func() bool { return e.do("logs", id) != "" })
}

// lend makes a server on this host's loopback answer at the same URL in a container.
func (e engine) lend(server, container string) {
	e.Helper()
	target, err := url.Parse(server)
	must(e.T, err)
	dir := e.sharedDir()
	socket := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	must(e.T, err)
	proxy := &httptest.Server{Listener: listener, Config: &http.Server{Handler: httputil.NewSingleHostReverseProxy(target)}}
	proxy.Start()
	e.Cleanup(proxy.Close)
	e.relay("container:"+container, dir, target.Port(), socket)
}

// reach gives a URL on this host for a port that the engine has published.
func (e engine) reach(port string) string {
	e.Helper()
	dir := e.sharedDir()
	socket := filepath.Join(dir, "socket")
	e.relay("host", dir, socket, port)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "engine"})
	proxy.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }}
	server := httptest.NewServer(proxy)
	e.Cleanup(server.Close)
	return server.URL
}

func (e engine) await(what string, done func() bool) {
	e.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.Fatalf("gave up waiting for %s", what)
		}
	}
}

func uniqueName() string { return "referee-test-" + strings.ToLower(rand.Text()[:8]) }
