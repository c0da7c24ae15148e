package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/mcp"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

const (
	// listenerPatience is how long stdio may be silent before the server's ports are looked at.
	listenerPatience = 3 * time.Second
	listenerPoll     = time.Second
	mostPortsProbed  = 4
)

// attempt is one way of starting a server, and what came of it.
type attempt struct {
	recipe audit.Recipe
	// arguments follow the recipe's own start command, and are part of recipe.Start.
	arguments []string
	catalog   *audit.Catalog
	failure   *audit.Failure
	// ending is how the last process ended, if it did so by itself.
	ending error
	// timedOut is set when it took as long as a start may.
	timedOut bool
	// listensAt is set when the server turned out to listen instead of speaking on stdio.
	listensAt string
}

// starter starts a process, in a sandbox or not.
type starter func(context.Context, sandbox.Command) (*sandbox.Process, error)

// connection says how to reach a server.
type connection struct {
	start   starter
	command sandbox.Command
	// endpoint is nil for stdio.
	endpoint *url.URL
	// started, if set, is told of each process, and opened of each handshake that succeeds.
	started func(explained)
	opened  func()
}

func (s Scanner) collector(c connection) mcp.Collector {
	dial := func(ctx context.Context, tail io.Writer) (mcp.Transport, error) {
		ctx, bounded := newBoundedLog(ctx)
		command := c.command
		command.Stderr = io.MultiWriter(tail, bounded)
		if c.endpoint != nil {
			command.Stdout = command.Stderr
		}
		started, err := c.start(ctx, command)
		if err != nil {
			return nil, withSetting(err)
		}
		process := explained{started, ctx}
		if c.started != nil {
			c.started(process)
		}
		if c.endpoint != nil {
			return mcp.Listening(process, endpointIn(started, c.endpoint)), nil
		}
		return mcp.Stdio(process, process.Stdin, process.Stdout), nil
	}
	return mcp.Collector{Dial: dial, Timeout: cmp.Or(s.Timeout, defaultStartTimeout), Opened: c.opened, Listen: ListenFor, Listening: s.listening}
}

// endpointIn is an address on the loopback of the process's own sandbox.
func endpointIn(process *sandbox.Process, address *url.URL) mcp.Endpoint {
	port, _ := strconv.Atoi(cmp.Or(address.Port(), "80"))
	return mcp.Endpoint{URL: address, Connect: func(ctx context.Context) (net.Conn, error) { return process.Dial(ctx, port) }}
}

// connect says how to start the server as the attempt does. A fault of the sandbox's goes to fault.
func (j *buildJob) connect(a attempt, fault *error) connection {
	c := connection{command: j.shell(a.recipe.Start)}
	// An image need not have a shell.
	if words := strings.Fields(a.recipe.Start); j.server.Recipe.Start == "" {
		c.command.Args = slices.Concat(j.workspace.Entrypoint(), a.arguments)
	} else if a.recipe.Dockerfile != "" && text.ShellWords(words...) == a.recipe.Start && !strings.Contains(words[0], "=") && words[0] != "exec" {
		c.command.Args = words
	}
	c.command.Env = slices.Concat(placeholders(a.recipe.Placeholders), c.command.Env)
	if a.recipe.URL != "" {
		c.endpoint, _ = url.Parse(a.recipe.URL) // The config has checked it.
	}
	c.start = func(ctx context.Context, command sandbox.Command) (*sandbox.Process, error) {
		process, err := j.workspace.Start(ctx, command)
		// In an image of the repository's, the program may simply not be there.
		if isSandboxFault(err) && (a.recipe.Dockerfile == "" || !errors.Is(err, sandbox.ErrNotRunnable)) {
			*fault = fmt.Errorf("starting the server in the sandbox: %w", err)
		}
		return process, err
	}
	return c
}

// try starts the server as the attempt says, and fills in what came of it.
func (j *buildJob) try(ctx context.Context, a attempt) (attempt, error) {
	j.report(string(audit.StageStart), describeAttempt(a.recipe))
	var fault error
	c := j.connect(a, &fault)
	listing, stop := context.WithCancel(ctx)
	defer stop()
	// A server that has answered on stdio is audited there, whatever else it listens to.
	watching, stopWatching := context.WithCancel(listing)
	defer stopWatching()
	c.opened = stopWatching
	var last explained
	var found atomic.Pointer[string]
	var watchers sync.WaitGroup
	c.started = func(process explained) {
		if last = process; c.endpoint == nil && !j.server.StartConfigured {
			watchers.Go(func() {
				if address := findEndpoint(watching, process.Process); address != "" {
					found.Store(&address)
					stop()
				}
			})
		}
	}
	began := time.Now()
	collector := j.collector(c)
	a.catalog, a.failure = collector.Collect(listing)
	a.timedOut = time.Since(began) >= collector.Timeout
	step := Step{Stage: audit.StageStart, Command: describeAttempt(a.recipe), Took: time.Since(began), Failed: a.failure != nil}
	if step.Failed {
		step.Log = a.failure.Log
	}
	j.record(step)
	stop()
	watchers.Wait()
	if last.Process != nil {
		if a.ending = last.Wait(); a.failure != nil && isSandboxFault(a.ending) {
			fault = fmt.Errorf("running the server in the sandbox: %w", a.ending)
		}
	}
	if address := found.Load(); address != nil && a.failure != nil {
		a.listensAt = *address
	}
	return a, errors.Join(fault, ctx.Err())
}

// usualPaths are where servers put their endpoints, the likeliest first.
var usualPaths = []string{"/mcp", "/", "/sse", "/mcp/", "/api/mcp", "/mcp/sse", "/ws"}

// findEndpoint waits for a process to listen for MCP, and gives the address.
func findEndpoint(ctx context.Context, process *sandbox.Process) string {
	for wait := listenerPatience; ; wait = listenerPoll {
		select {
		case <-ctx.Done():
			return ""
		case <-time.After(wait):
		}
		ports, _ := process.Ports(ctx)
		for _, port := range ports[:min(len(ports), mostPortsProbed)] {
			for _, path := range usualPaths {
				endpoint := &url.URL{Scheme: "http", Host: "127.0.0.1:" + strconv.Itoa(port), Path: path}
				probing, cancel := context.WithTimeout(ctx, listenerPatience)
				transport, answers := mcp.Answers(probing, endpointIn(process, endpoint))
				if cancel(); answers {
					if transport == audit.TransportWebSocket {
						endpoint.Scheme = "ws"
					}
					return endpoint.String()
				}
			}
		}
	}
}
