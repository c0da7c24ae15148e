package text

import (
	"strings"
	"sync"

	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
)

const (
	tailBytes = 8 << 10
	tailLines = 40
	// keptBytes is more than is shown, since a secret that is cut, or cut from its name, is not recognised.
	keptBytes = 2 * tailBytes
)

// Tail is a writer that keeps only the end of a log. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-keptBytes):]...)
	if len(t.data) > 2*keptBytes {
		t.data = append(t.data[:0], t.data[len(t.data)-keptBytes:]...)
	}
	return len(p), nil
}

// String gives the last lines, safe to show.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	masked := secret.MaskOutput(string(t.data[max(0, len(t.data)-keptBytes):]))
	end := strings.ToValidUTF8(masked[max(0, len(masked)-tailBytes):], "\uFFFD")
	lines := strings.Split(strings.Trim(Block(end), "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
