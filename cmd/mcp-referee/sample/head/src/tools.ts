// What the server lists. It is plain JSON, so that recorded/replay.sh can serve it too.
export const tools = [
  {
    "name": "search_notes",
    "title": "Search notes",
    "description": "Find the notes that contain some text, and return their IDs.",
    "inputSchema": {
      "type": "object",
      "properties": {
        "query": { "type": "string" }
      },
      "required": ["query"]
    },
    "annotations": { "readOnlyHint": true }
  },
  {
    "name": "add_note",
    "title": "Add a note",
    "description": "Store a new note, and return its ID.",
    "inputSchema": {
      "type": "object",
      "properties": {
        "text": { "type": "string", "description": "The note, as plain text." }
      },
      "required": ["text"]
    },
    "annotations": { "readOnlyHint": false, "destructiveHint": false }
  },
  {
    "name": "delete_note",
    "title": "Delete a note",
    "description": "Delete one note for good, and say whether it existed.",
    "inputSchema": {
      "type": "object",
      "properties": {
        "id": { "type": "string" }
      },
      "required": ["id"]
    }
  }
];
