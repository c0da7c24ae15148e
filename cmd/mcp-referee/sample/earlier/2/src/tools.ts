export const tools = [
  {
    "name": "search_notes",
    "description": "Find the notes that contain some text, and return their IDs.",
    "inputSchema": { "type": "object", "properties": { "query": { "type": "string" } }, "required": ["query"] },
    "annotations": { "readOnlyHint": true }
  },
  {
    "name": "add_note",
    "description": "Store a new note, and return its ID.",
    "inputSchema": { "type": "object", "properties": { "text": { "type": "string" } }, "required": ["text"] }
  }
];
