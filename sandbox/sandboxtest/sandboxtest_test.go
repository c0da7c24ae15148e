package sandboxtest

import (
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

// spy records how a test would have ended, and lets it go on.
type spy struct {
	testing.TB
	skipped, failed bool
}

func (s *spy) Skip(...any)           { s.skipped = true }
func (s *spy) Fatalf(string, ...any) { s.failed = true }

func TestAStrictRunSkipsOnlyForMissingData(t *testing.T) {
	t.Setenv("REFEREE_TEST_STRICT", "1")
	for _, dir := range []string{"", t.TempDir()} {
		t.Setenv("REFEREE_TEST_DATA", dir)
		test := &spy{TB: t}
		if got := Data(test, "catalogs"); got != dir || test.failed || test.skipped != (dir == "") {
			t.Errorf("with the folder %q: got %q, skipped %t, failed %t", dir, got, test.skipped, test.failed)
		}
		Skip(test, "no sandbox")
		if !test.failed {
			t.Errorf("with the folder %q, a missing sandbox did not fail the test", dir)
		}
	}
}

// This package has no TestMain.
func TestAProgramThatCannotBeTheHelperGetsNoSandbox(t *testing.T) {
	_, err := sandbox.New(t.Context(), sandbox.Options{Backend: sandbox.Bubblewrap, Dir: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "RunHelper") {
		t.Errorf("got %v", err)
	}
}
