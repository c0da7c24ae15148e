package build

import (
	"strings"
	"testing"
)

func TestAMissingModulePointsToTheDevelopmentGroup(t *testing.T) {
	const log = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'httpx'"
	if hint := missingModuleHint("uv sync --frozen --no-dev", log); !strings.Contains(hint, "`httpx`") {
		t.Errorf("hint: %q", hint)
	}
	if hint := missingModuleHint("uv sync", log) + missingModuleHint("uv sync --no-dev", log+"\nKeyError: 'x'"); hint != "" {
		t.Errorf("hint for another cause: %q", hint)
	}
}
