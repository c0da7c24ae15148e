package text

import (
	"strings"
	"sync"
)

const (
	tailBytes = 8 << 10
	tailLines = 40
)

// Tail is a writer that keeps only the end of a log. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-tailBytes):]...)
	if len(t.data) > 2*tailBytes {
		t.data = append(t.data[:0], t.data[len(t.data)-tailBytes:]...)
	}
	return len(p), nil
}

// String gives the last lines, safe to show.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	end := strings.ToValidUTF8(string(t.data[max(0, len(t.data)-tailBytes):]), "\uFFFD")
	lines := strings.Split(strings.Trim(Block(end), "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
