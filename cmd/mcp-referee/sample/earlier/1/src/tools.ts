export const tools = [
  {
    "name": "search_notes",
    "description": "Search.",
    "inputSchema": { "type": "object", "properties": { "query": { "type": "string" } } }
  }
];
