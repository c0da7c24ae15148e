import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { pantry } from "@pantry/core";

await pantry().connect(new StdioServerTransport());
