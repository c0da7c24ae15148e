package mcp

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/sdktest"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// What a server speaks, as its transport and revisions.
const (
	legacyHTTP    = "streamable-http 2025-11-25"
	dualHTTP      = "streamable-http 2026-07-28 2025-11-25"
	statelessHTTP = "streamable-http 2026-07-28"
	legacySSE     = "http+sse 2025-11-25"
	legacySocket  = "websocket 2025-11-25"
)

// checkDefaultServer checks the listing of a server with the tools a and b. Of what an SDK does by
// default, only an unchecked Origin is a finding.
func checkDefaultServer(t *testing.T, speaks string, catalog *audit.Catalog, failure *audit.Failure) {
	t.Helper()
	if failure != nil {
		t.Fatalf("%s\n%s", failure.Message, failure.Log)
	}
	observed := catalog.Observations
	if got := string(observed.Transport) + " " + strings.Join(observed.Protocols, " "); got != speaks || toolNames(catalog) != "a b" ||
		observed.StdoutNoise != nil {
		t.Errorf("%s with tools %q and noise %q", got, toolNames(catalog), observed.StdoutNoise)
	}
	for _, f := range findingsOfViolations(t, catalog) {
		if f.Rule != "protocol/origin-unchecked" && (speaks != legacySSE || f.Rule != "protocol/deprecated-feature") {
			t.Errorf("%s %s: %s", f.Severity, f.Rule, f.Message)
		}
	}
}

// checkRoutes audits each route twice, since two runs must give the same catalog.
func checkRoutes(t *testing.T, address string, routes map[string]string) {
	for path, speaks := range routes {
		t.Run(path, func(t *testing.T) {
			catalog, failure := collectAt(t, address+path, nil)
			checkDefaultServer(t, speaks, catalog, failure)
			again, _ := collectAt(t, address+path, nil)
			if diff := cmp.Diff(catalog, again, cmp.AllowUnexported(audit.Catalog{})); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTheGoSDK(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "s", Version: "1"}, &sdk.ServerOptions{PageSize: 1})
	for _, name := range []string{"a", "b"} {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			t.Error("a tool was called")
			return nil, nil, nil
		})
	}
	get := func(*http.Request) *sdk.Server { return server }
	mux := http.NewServeMux()
	mux.Handle("/mcp", sdk.NewStreamableHTTPHandler(get, nil))
	mux.Handle("/json", sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{JSONResponse: true}))
	mux.Handle("/resumable", sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{EventStore: sdk.NewMemoryEventStore(nil)}))
	mux.Handle("/stateless", sdk.NewStreamableHTTPHandler(get, &sdk.StreamableHTTPOptions{Stateless: true}))
	mux.Handle("/sse", sdk.NewSSEHandler(get, nil))
	checkRoutes(t, serve(t, mux),
		map[string]string{"/mcp": legacyHTTP, "/json": legacyHTTP, "/resumable": legacyHTTP, "/stateless": dualHTTP, "/sse": legacySSE})

	catalog, failure := Collector{Timeout: time.Minute, Dial: dialFunc(func(in io.ReadCloser, out io.WriteCloser, _ io.Writer) error {
		return server.Run(t.Context(), &sdk.IOTransport{Reader: in, Writer: out})
	})}.Collect(t.Context())
	checkDefaultServer(t, "stdio 2026-07-28 2025-11-25", catalog, failure)
}

func dialProgram(dir string, args ...string) Dial {
	return func(ctx context.Context, log io.Writer) (Transport, error) {
		process, err := sandbox.StartTrusted(ctx, sandbox.Command{Args: args, Dir: dir, Stderr: log})
		if err != nil {
			return nil, err
		}
		return Stdio(process, process.Stdin, process.Stdout), nil
	}
}

func checkOnStdio(t *testing.T, speaks, dir string, args ...string) {
	catalog, failure := Collector{Timeout: 3 * time.Minute, Dial: dialProgram(dir, args...)}.Collect(t.Context())
	checkDefaultServer(t, "stdio "+speaks, catalog, failure)
}

// startListener runs one of the servers in testdata until the test ends, and gives its host and port.
func startListener(t *testing.T, dir string, args ...string) string {
	t.Helper()
	process, err := sandbox.StartTrusted(t.Context(), sandbox.Command{Args: append(args, "listen"), Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Close() })
	port, err := bufio.NewReader(process.Stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("%s printed no port: %v", args, process.Wait())
	}
	return "127.0.0.1:" + strings.TrimSpace(port)
}

func TestTheTypeScriptSDKs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	sdktest.LinkNodeModules(t, dir, "@modelcontextprotocol/sdk@1.32.3", "@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/node@2.1.2")
	if err := os.CopyFS(dir, os.DirFS("testdata/servers")); err != nil {
		t.Fatal(err)
	}
	checkOnStdio(t, "2025-11-25", dir, "node", "sdk1.mjs")
	checkRoutes(t, "http://"+startListener(t, dir, "node", "sdk1.mjs"),
		map[string]string{"/mcp": legacyHTTP, "/resumable": legacyHTTP, "/stateless": legacyHTTP, "/sse": legacySSE})
	checkOnStdio(t, "2026-07-28 2025-11-25", dir, "node", "sdk2.mjs")
	checkRoutes(t, "http://"+startListener(t, dir, "node", "sdk2.mjs"), map[string]string{"/mcp": dualHTTP, "/modern": statelessHTTP})
}

func TestThePythonSDK(t *testing.T) {
	t.Parallel()
	const dir = "testdata/servers"
	python := sdktest.Python(t)
	checkOnStdio(t, "2025-11-25", dir, python, "sdk.py")
	host := startListener(t, dir, python, "sdk.py")
	checkRoutes(t, "http://"+host, map[string]string{"/mcp": legacyHTTP, "/sse": legacySSE, "/ws": legacySocket})
	checkRoutes(t, "ws://"+host, map[string]string{"/ws": legacySocket})
}
