// A server on the TypeScript SDK 1.x or 2.x that registers the tool b some milliseconds after the handshake.
const [major, delay] = process.argv.slice(2).map(Number);

function make(McpServer) {
  const server = new McpServer({ name: "late", version: "1" });
  const add = (name) => server.registerTool(name, {}, () => process.exit(9));
  add("a");
  server.server.oninitialized = () => setTimeout(() => add("b"), delay);
  return server;
}

if (major === 1) {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  await make(McpServer).connect(new StdioServerTransport());
} else {
  const { McpServer } = await import("@modelcontextprotocol/server");
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  serveStdio(() => make(McpServer));
}
