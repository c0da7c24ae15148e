package mock

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type notebook struct {
	mu    sync.Mutex
	notes map[string]string
}

type searchInput struct {
	Query string `json:"query" jsonschema:"Text to look for in the notes, ignoring case."`
}

type noteInput struct {
	ID string `json:"id" jsonschema:"ID of the note, as given by search_notes."`
}

// notesServer is a server with nothing to object to.
func notesServer(name string) *mcp.Server {
	book := &notebook{notes: map[string]string{"n1": "Water the ferns on Friday.", "n2": "The spare key is at the front desk."}}
	server := mcp.NewServer(&mcp.Implementation{Name: "mock-" + name, Version: "1.0.0"},
		&mcp.ServerOptions{
			Instructions: "A notebook kept in memory. Find a note's ID with search_notes before you delete it.",
			Capabilities: &mcp.ServerCapabilities{}, // Left out, it would declare logging, which is deprecated.
		})
	mcp.AddTool(server, &mcp.Tool{
		Name: "search_notes", Title: "Search notes",
		Description: "Find the notes that contain some text. Returns each one's ID and content, one a line.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}, book.search)
	mcp.AddTool(server, &mcp.Tool{
		Name: "delete_note", Title: "Delete a note",
		Description: "Delete one note for good. Fails if there is no note with that ID.",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true, OpenWorldHint: new(false)},
	}, book.delete)
	server.AddResource(&mcp.Resource{URI: "notes://all", Name: "all-notes", Description: "Every note, one a line.", MIMEType: "text/plain"},
		func(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: request.Params.URI, MIMEType: "text/plain", Text: book.matching("")}}}, nil
		})
	server.AddPrompt(&mcp.Prompt{
		Name: "summarise", Description: "Summarise the notes on a topic.",
		Arguments: []*mcp.PromptArgument{{Name: "topic", Description: "A word that the notes contain.", Required: true}},
	}, func(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		content := &mcp.TextContent{Text: "Summarise these notes:\n" + book.matching(request.Params.Arguments["topic"])}
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: content}}}, nil
	})
	return server
}

func (b *notebook) matching(query string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var lines []string
	for _, id := range slices.Sorted(maps.Keys(b.notes)) {
		if strings.Contains(strings.ToLower(b.notes[id]), strings.ToLower(query)) {
			lines = append(lines, id+": "+b.notes[id])
		}
	}
	return strings.Join(lines, "\n")
}

func (b *notebook) search(_ context.Context, _ *mcp.CallToolRequest, input searchInput) (*mcp.CallToolResult, any, error) {
	return textResult(b.matching(input.Query)), nil, nil
}

func (b *notebook) delete(_ context.Context, _ *mcp.CallToolRequest, input noteInput) (*mcp.CallToolResult, any, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.notes[input.ID]; !ok {
		return nil, nil, fmt.Errorf("there is no note %q", input.ID)
	}
	delete(b.notes, input.ID)
	return textResult("Deleted " + input.ID + "."), nil, nil
}
