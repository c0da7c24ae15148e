import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const server = new McpServer({ name: "pantry", version: "1.0.0" });
server.registerTool("count_jars", { description: "Count the jars." }, () => ({ content: [] }));
await server.connect(new StdioServerTransport());
