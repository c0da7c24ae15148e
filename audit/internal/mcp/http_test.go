package mcp

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// idle is a process that runs until it is closed.
type idle struct {
	once sync.Once
	done chan struct{}
}

func (i *idle) Wait() error  { <-i.done; return nil }
func (i *idle) Close() error { i.once.Do(func() { close(i.done) }); return nil }

func listen(t *testing.T, handler http.Handler) (Connect, *url.URL) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	endpoint, _ := url.Parse(server.URL + "/mcp")
	return func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", endpoint.Host)
	}, endpoint
}

func dialHTTP(connect Connect, endpoint *url.URL) Dial {
	return func(context.Context, io.Writer) (Transport, error) {
		return HTTP(&idle{done: make(chan struct{})}, connect, endpoint), nil
	}
}

func TestListsTheOfficialSDKOverHTTP(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "s", Version: "1"}, &sdk.ServerOptions{PageSize: 1})
	for _, name := range []string{"a", "b"} {
		sdk.AddTool(server, &sdk.Tool{Name: name}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			t.Error("a tool was called")
			return nil, nil, nil
		})
	}
	for _, test := range []struct {
		options   sdk.StreamableHTTPOptions
		protocols string
	}{
		{sdk.StreamableHTTPOptions{}, "2025-11-25"},
		{sdk.StreamableHTTPOptions{JSONResponse: true}, "2025-11-25"},
		{sdk.StreamableHTTPOptions{Stateless: true}, "2026-07-28 2025-11-25"},
	} {
		connect, endpoint := listen(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &test.options))
		catalog, failure := Collect(t.Context(), dialHTTP(connect, endpoint), time.Minute)
		if failure != nil {
			t.Fatalf("%+v: %s", test.options, failure.Message)
		}
		if got := strings.Join(catalog.Observations.Protocols, " "); got != test.protocols || toolNames(catalog) != "a b" || !Answers(t.Context(), connect, endpoint) {
			t.Errorf("%+v: protocols %q, tools %q", test.options, got, toolNames(catalog))
		}
	}
}

func TestReadsEventsAsServersWriteThem(t *testing.T) {
	connect, endpoint := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		message := jsontree.Lenient(body)
		answer := plainAnswer(exchange{method: message.Get("method").Text(), message: message})
		if message.Get("method").Text() == "server/discover" {
			w.Header().Set("Mcp-Session-Id", "of a failed probe")
			http.Error(w, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600}}`, http.StatusBadRequest)
			return
		}
		if r.Header.Get("Mcp-Session-Id") != "" {
			t.Error("the session of a failed probe was used")
		}
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		data := strings.Replace(answer, "$ID,", string(message.Get("id").Raw())+",\r\ndata:", 1)
		_, _ = fmt.Fprintf(w, ": hello\r\n\r\nid: 1\r\ndata: \r\n\r\nevent: ping\r\ndata: x\r\n\r\nevent: message\r\ndata: %s\r\n\r\n", data)
	}))
	if catalog, failure := Collect(t.Context(), dialHTTP(connect, endpoint), time.Minute); failure != nil || toolNames(catalog) != "a" {
		t.Errorf("failure %+v", failure)
	}
}

func TestWhatIsNoMCPEndpoint(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect left the server") }))
	defer elsewhere.Close()
	for want, handler := range map[string]http.HandlerFunc{
		"error `HTTP status 404`":           http.NotFound,
		"answered HTTP status 401":          func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"answered with `<html>` instead of": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"ended its answer without a reply":  func(http.ResponseWriter, *http.Request) {},
		"stopped after 10 redirects": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		},
	} {
		connect, endpoint := listen(t, handler)
		if _, failure := Collect(t.Context(), dialHTTP(connect, endpoint), time.Minute); failure == nil || !strings.Contains(failure.Message, want) || Answers(t.Context(), connect, endpoint) {
			t.Errorf("want %q, got %+v", want, failure)
		}
	}
}
