import { McpServer } from "@modelcontextprotocol/server";

export function pantry(): McpServer {
  const server = new McpServer({ name: "pantry", version: "1.0.0" });
  server.registerTool("count_jars", { description: "Count the jars." }, () => ({ content: [] }));
  return server;
}
