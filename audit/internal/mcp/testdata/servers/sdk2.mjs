// A default server on the TypeScript SDK 2.x: on stdio or, with "listen", on a port that it prints.
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

function make() {
  const server = new McpServer({ name: "sdk2", version: "1" });
  for (const name of ["a", "b"]) server.registerTool(name, {}, () => process.exit(9));
  return server;
}

const modernOnly = { legacy: "reject" };
if (process.argv[2] === "listen") {
  const routes = { "/mcp": toNodeHandler(createMcpHandler(make)), "/modern": toNodeHandler(createMcpHandler(make, modernOnly)) };
  const http = createServer((request, response) => routes[request.url](request, response))
    .listen(0, "127.0.0.1", () => console.log(http.address().port));
} else serveStdio(make);
