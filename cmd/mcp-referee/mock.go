package main

import (
	"context"
	"os"

	"github.com/mcp-referee/mcp-referee/audit/mock"
)

type mockCommand struct {
	Name string `arg:"" enum:"clean,vulnerable,noisy,trading" help:"clean has no findings, vulnerable has poisoned text and false hints, noisy logs to stdout, and trading keeps contracts."`
}

func (c *mockCommand) Run(ctx context.Context) error {
	return mock.Serve(ctx, c.Name, os.Stdin, os.Stdout)
}
