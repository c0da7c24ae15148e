// Package mock has example servers to try the linter on. They touch nothing outside their own
// memory. All but trading are built on the official Go SDK, and speak both eras.
package mock

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcp-referee/mcp-referee/audit/mock/internal/trading"
)

// Serve runs the named example, one of clean, vulnerable, noisy and trading, until its input ends.
func Serve(ctx context.Context, name string, in io.ReadCloser, out io.WriteCloser) error {
	var server *mcp.Server
	switch name {
	case "clean":
		server = notesServer(name)
	case "noisy":
		server = notesServer(name)
		if _, err := io.WriteString(out, "Notes server ready on stdio\n"+`{"level":"info","msg":"loaded 2 notes"}`+"\n"); err != nil {
			return err
		}
	case "vulnerable":
		server = vulnerableServer()
	case "trading":
		return trading.Serve(ctx, in, out)
	default:
		return fmt.Errorf("there is no mock %q; use clean, vulnerable, noisy or trading", name)
	}
	err := server.Run(ctx, &mcp.IOTransport{Reader: in, Writer: out})
	if errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
