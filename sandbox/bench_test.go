package sandbox_test

import (
	"errors"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

func BenchmarkEmptyCommand(b *testing.B) {
	for _, backend := range sandboxes {
		b.Run(string(backend), func(b *testing.B) {
			runner, err := sandbox.New(b.Context(), settled(b, sandbox.Options{Backend: backend}))
			must(b, err)
			w, err := runner.Open(b.Context(), sandbox.Spec{Files: b.TempDir()})
			must(b, err)
			defer w.Close()
			for b.Loop() {
				p, err := w.Start(b.Context(), sandbox.Command{Args: []string{"true"}})
				must(b, err)
				must(b, errors.Join(p.Wait(), p.Close()))
			}
		})
	}
}
