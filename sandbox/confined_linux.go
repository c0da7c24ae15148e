package sandbox

import (
	"strings"
	"sync"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/guest"
)

// This file holds what the back ends that confine have in common.

// The folders that last, as the payload sees them.
const (
	guestWork = "/sandbox/" + workName
	guestHome = "/sandbox/" + homeName
)

// tmpfsBytes stays well below the memory limit, which a tmpfs counts against.
func (l Limits) tmpfsBytes() int64 { return max(1, min(l.DiskBytes, l.MemoryBytes/2)) }

// reached returns a *LimitError, or nil for guest.NoLimit.
func (l Limits) reached(limit guest.Limit) error {
	switch limit {
	case guest.Memory:
		return &LimitError{Limit: LimitMemory, Value: l.MemoryBytes}
	case guest.Processes:
		return &LimitError{Limit: LimitProcesses, Value: int64(l.Processes)}
	case guest.Disk:
		return &LimitError{Limit: LimitDisk, Value: l.DiskBytes}
	default:
		return nil
	}
}

// explain turns an outcome into the result of Process.Wait.
func (l Limits) explain(outcome guest.Outcome) error {
	if err := l.reached(outcome.Reached); err != nil {
		return err
	}
	if outcome.TempFull && outcome.Status != 0 {
		return &LimitError{Limit: LimitDisk, Value: l.tmpfsBytes()}
	}
	return exitError(outcome.Status)
}

// sandboxEnv is for a command that reaches the registries through the proxy.
// caFile is where it finds the bundle, and nodeHeaders may be "".
func (a *registryAccess) sandboxEnv(caFile, nodeHeaders string) []string {
	if len(a.caBundle) == 0 {
		caFile = ""
	}
	env := a.clientEnv(caFile)
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"} {
		env = append(env, name+"=http://"+guest.ProxyAddress)
	}
	if nodeHeaders != "" {
		// Otherwise node-gyp downloads them, from a host that is no registry.
		env = append(env, "npm_config_nodedir="+nodeHeaders)
	}
	return env
}

// headBuffer keeps the beginning of what is written to it.
type headBuffer struct {
	mu   sync.Mutex
	head []byte
}

func (b *headBuffer) Write(p []byte) (int, error) {
	const size = 1024
	b.mu.Lock()
	defer b.mu.Unlock()
	b.head = append(b.head, p[:min(len(p), size-len(b.head))]...)
	return len(p), nil
}

func (b *headBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.TrimSpace(string(b.head))
}
