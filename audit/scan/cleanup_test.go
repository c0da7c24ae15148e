package scan

import (
	"os"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit/config"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

func TestNoWorkspaceOutlivesCheckoutOrTheWaitThatItHandsOver(t *testing.T) {
	settings, err := config.Parse([]byte(`servers: [{name: notes, install: "seq 500 | xargs touch", start: "false"}]`))
	if err != nil {
		t.Fatal(err)
	}
	for _, later := range []bool{false, true} {
		dir := t.TempDir()
		runner, err := sandbox.New(t.Context(), sandbox.Options{Backend: sandbox.None, Dir: dir})
		if err != nil {
			t.Fatal(err)
		}
		var scanner Scanner
		var wait func() error
		if later {
			scanner.Later = func(handed func() error) { wait = handed }
		}
		if _, err = scanner.Checkout(t.Context(), runner, Trees{Head: t.TempDir(), Config: &settings}); wait != nil {
			err = wait()
		}
		if left, _ := os.ReadDir(dir); err != nil || len(left) > 0 || later != (wait != nil) {
			t.Errorf("with Later %v: left %v, %v", later, left, err)
		}
	}
}
