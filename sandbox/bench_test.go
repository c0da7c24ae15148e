package sandbox_test

import (
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

func BenchmarkEmptyCommand(b *testing.B) {
	w, err := sandboxtest.Runner(b).Open(b.Context(), sandbox.Spec{Files: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	defer w.Close()
	for b.Loop() {
		p, err := w.Start(b.Context(), sandbox.Command{Args: []string{"true"}})
		if err != nil {
			b.Fatal(err)
		}
		if err := p.Wait(); err != nil {
			b.Fatal(err)
		}
		p.Close()
	}
}
