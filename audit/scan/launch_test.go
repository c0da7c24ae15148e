package scan

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/cache"
	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// listener is a server on the real SDK, with HTTP+SSE at /sse and a WebSocket at /socket. The SDK
// has no server transport for that, so it comes from the ws package, as in real servers.
const listener = `
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { WebSocketServer } from "ws";

const serve = (transport) => {
  const server = new McpServer({ name: "listener", version: "1" });
  server.registerTool("ping", { description: "Answer with nothing at all." }, async () => ({ content: [] }));
  return server.connect(transport);
};
const sessions = new Map();
const server = createServer((request, response) => {
  const [path, session] = request.url.split("?sessionId=");
  if (path === "/messages") return sessions.get(session).handlePostMessage(request, response);
  if (path !== "/sse" || request.method !== "GET") return response.writeHead(404).end();
  const transport = new SSEServerTransport("/messages", response);
  sessions.set(transport.sessionId, transport);
  serve(transport);
}).listen(3210, () => console.log("Listening."));
new WebSocketServer({ server, path: "/socket" }).on("connection", (socket) => {
  const transport = { start() {}, close() {}, send: async (message) => socket.send(JSON.stringify(message)) };
  socket.on("message", (data) => transport.onmessage(JSON.parse(data)));
  serve(transport);
});
`

func TestReachesOlderTransportsInTheSandbox(t *testing.T) {
	t.Parallel()
	runner := sandboxtest.Runner(t)
	sandboxtest.NeedNPM(t)
	kept, err := cache.Open(t.TempDir(), 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	tree := filepath.Join(t.TempDir(), "head")
	err = os.CopyFS(tree, fstest.MapFS{
		"package.json": {Data: []byte(`{"name":"s","bin":"index.mjs","dependencies":{"@modelcontextprotocol/sdk":"1.32.3","ws":"8.18.3"}}`)},
		"index.mjs":    {Data: []byte(listener)},
	})
	if err != nil {
		t.Fatal(err)
	}
	configured, err := config.Parse([]byte("servers: [{start: node index.mjs, url: 'ws://localhost:3210/socket'}]"))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		config    *config.Config
		url       string
		transport audit.Transport
	}{
		{nil, "http://127.0.0.1:3210/sse", audit.TransportSSE},
		{&configured, "ws://localhost:3210/socket", audit.TransportWebSocket},
	} {
		result, err := Scanner{Cache: kept, Timeout: 5 * time.Minute}.Checkout(t.Context(), runner, Trees{Head: tree, Config: test.config})
		if err != nil {
			t.Fatal(err)
		}
		server := result.Report.Servers[0]
		if server.Tools != 1 || server.Recipe.URL != test.url || result.Servers[0].Head.Catalog.Observed().Transport != test.transport {
			t.Errorf("%s: %d tools at %q; failure %+v", test.transport, server.Tools, server.Recipe.URL, server.Failure)
		}
	}
}
