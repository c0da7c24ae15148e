// Package tools holds the server.
package tools

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Serve serves on stdio.
func Serve(ctx context.Context) error {
	server := mcp.NewServer(&mcp.Implementation{Name: "pantry", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "count_jars", Description: "Count the jars."},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{}, nil, nil
		})
	return server.Run(ctx, &mcp.StdioTransport{})
}
