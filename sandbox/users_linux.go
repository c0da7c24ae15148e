package sandbox

import (
	"os"
	"sync"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/tree"
)

// Root runs payloads under these ids, which lie between the ranges that
// distributions and systemd hand out, and within a container's usual 65536.
const (
	firstUID = 60800
	uidCount = 256
)

var payloadUsers userPool

// userPool gives each open workspace its own id, as far as the ids go.
type userPool struct {
	mu         sync.Mutex
	workspaces [uidCount]int
}

func (p *userPool) take() (owner tree.Owner, release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Starting from the process id tends to keep two processes apart as well.
	start := os.Getpid() % uidCount
	best := start
	for offset := range uidCount {
		if i := (start + offset) % uidCount; p.workspaces[i] < p.workspaces[best] {
			best = i
		}
	}
	p.workspaces[best]++
	return tree.Owner(firstUID + best), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.workspaces[best]--
	}
}
