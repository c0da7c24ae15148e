package deploy

import (
	"crypto/rand"
	"flag"
	"io"
	"net"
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

func (e engine) socket() string { return strings.TrimPrefix(e.host, "unix://") }

// group is who may use the socket.
func (e engine) group() string { return succeed(e.T, command("stat", "-c", "%g", e.socket())) }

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
	return e.client(filepath.Join(filepath.Dir(e.socket()), "usr/bin/docker"), args...)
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

// pass joins each connection that a listener takes with one to another address, until the test ends.
func (e engine) pass(listener net.Listener, network, address string) {
	e.Cleanup(func() { listener.Close() })
	copyAndClose := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(to, from) // Either end may hang up.
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial(network, address); err != nil {
				near.Close()
			} else {
				go copyAndClose(near, far)
				go copyAndClose(far, near)
			}
		}
	}()
}

// lend makes a server on this host's loopback answer at the same URL in a network of the engine.
func (e engine) lend(server, network string) {
	e.Helper()
	target, err := url.Parse(server)
	must(e.T, err)
	dir := e.sharedDir()
	socket := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	must(e.T, err)
	e.pass(listener, "tcp", target.Host)
	e.relay(network, dir, target.Port(), socket)
}

// reach gives a URL on this host for a port in a network of the engine.
func (e engine) reach(network, port string) string {
	e.Helper()
	dir := e.sharedDir()
	socket := filepath.Join(dir, "socket")
	e.relay(network, dir, socket, port)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(e.T, err)
	e.pass(listener, "unix", socket)
	return "http://" + listener.Addr().String()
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
