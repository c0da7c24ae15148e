import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const notes = new Map<string, string>();
const reply = (text: string) => ({ content: [{ type: "text" as const, text }] });

const server = new McpServer(
  { name: "notes", version: "1.0.0" },
  { instructions: "A notebook. Find a note's ID with search_notes before you change it." },
);

server.registerTool(
  "search_notes",
  {
    title: "Search notes",
    description: "Find the notes that contain some text, and return their IDs.",
    inputSchema: {
      query: z.string(),
    },
    annotations: { readOnlyHint: true },
  },
  async ({ query }) => reply([...notes].filter(([, text]) => text.includes(query)).map(([id]) => id).join("\n")),
);

server.registerTool(
  "add_note",
  {
    title: "Add a note",
    description: "Store a new note, and return its ID.",
    inputSchema: {
      text: z.string().describe("The note, as plain text."),
    },
    annotations: { readOnlyHint: false, destructiveHint: false },
  },
  async ({ text }) => {
    const id = crypto.randomUUID();
    notes.set(id, text);
    return reply(id);
  },
);

server.registerTool(
  "delete_note",
  {
    title: "Delete a note",
    description: "Delete one note for good, and say whether it existed.",
    inputSchema: {
      id: z.string(),
    },
  },
  async ({ id }) => reply(String(notes.delete(id))),
);

await server.connect(new StdioServerTransport());
