import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const tool: string = Bun.version && "count_jars";
const server = new McpServer({ name: "pantry", version: "1.0.0" });
server.registerTool(tool, { description: "Count the jars." }, () => ({ content: [] }));
await server.connect(new StdioServerTransport());
