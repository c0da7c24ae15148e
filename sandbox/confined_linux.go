package sandbox

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/guest"
)

// This file holds what the back ends that confine have in common.

// The folders that last, as the payload sees them.
const (
	guestWork = "/sandbox/" + workName
	guestHome = "/sandbox/" + homeName
)

// systemCABundle is where the clients of most distributions look if they read no variable.
const systemCABundle = "/etc/ssl/certs/ca-certificates.crt"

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
// prefix is where it finds the clients' files, and nodeHeaders may be "".
func (a *registryAccess) sandboxEnv(prefix, nodeHeaders string) []string {
	// A cafile in an .npmrc would otherwise take the place of all that Node trusts.
	env := append(a.clientEnv(prefix), "npm_config_cafile="+prefix+authorityName, "pnpm_config_cafile="+prefix+authorityName)
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"} {
		env = append(env, name+"=http://"+egress.GuestAddress)
	}
	if nodeHeaders != "" {
		// Otherwise node-gyp downloads them, from a host that is no registry.
		env = append(env, "npm_config_nodedir="+nodeHeaders)
	}
	return env
}

// confinedJob is the part of a job that deals with the sandbox's first process.
type confinedJob struct {
	// Control is nil until there is a first process, and proxy for a command that installs nothing.
	*guest.Control
	proxy *egress.Proxy
	// helperLog is what the runtime and the first process say; never the payload.
	helperLog headBuffer
}

func (j *confinedJob) fault(end jobEnd) error {
	if j.proxy == nil {
		return nil
	}
	timeout := egress.SilenceLimit
	if errors.Is(end.err, context.DeadlineExceeded) {
		timeout = min(timeout, end.took/2) // a short timeout that went on waiting
	}
	return asRegistryError(j.proxy.Outage(timeout))
}

// disconnect makes the first process exit, and closes the proxy.
func (j *confinedJob) disconnect() {
	if j.Control != nil {
		j.Close()
	}
	if j.proxy != nil {
		j.proxy.Close()
	}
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

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
