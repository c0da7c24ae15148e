package scan

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/contract"
	"github.com/mcp-referee/mcp-referee/audit/internal/parallel"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// ListenFor is how long after the handshake a change of a server's lists still counts: a second,
// with room for a timer of exactly that. Only tests set it, to spare their other servers the wait.
var ListenFor = 1200 * time.Millisecond

// sides is what came of building a server on the head and, if that was wanted, on the base.
type sides struct {
	head, base *audit.Snapshot
	calls      contract.Calls
}

// buildSides builds the head, and begins the base while the head is being listened to. base may be
// nil. wantsBase says whether it is needed even though the head has failed.
func (s Scanner) buildSides(ctx context.Context, runner *sandbox.Runner, trees *Trees, head recipe.Server, base *recipe.Server, wantsBase bool) (sides, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if report := s.Progress; report != nil {
		var mu sync.Mutex
		s.Progress = func(step string) {
			mu.Lock()
			defer mu.Unlock()
			report(step)
		}
	}
	onHead, onBase := s, s
	onHead.steps, onBase.steps = new([]Step), new([]Step)
	defer func() { *s.steps = slices.Concat(*s.steps, *onHead.steps, *onBase.steps) }()

	listening, done := make(chan struct{}), make(chan struct{})
	// Without a sandbox the two would share the host's ports, and calls would hold two workspaces for long.
	if runner.Backend() != sandbox.None && len(s.callsFor(cmp.Or(base, &head).Name)) == 0 {
		onHead.listening = sync.OnceFunc(func() { close(listening) })
	}
	var built sides
	awaitHead := parallel.Ahead(func() (err error) {
		defer close(done)
		built.head, built.calls, err = onHead.buildHead(ctx, runner, trees.Head, head, base)
		return err
	})
	headCatalog := func() *audit.Catalog {
		if awaitHead() != nil {
			return nil
		}
		return audited(built.head)
	}
	select {
	case <-listening:
	case <-done:
		if headCatalog() == nil && (!wantsBase || awaitHead() != nil) {
			base = nil
		}
	}
	if base != nil {
		snapshot, err := onBase.buildAgainst(ctx, runner, trees.Base, *base, baseSide, headCatalog)
		if err != nil {
			cancel()
			_ = awaitHead() // It ends with the context, and must not outlive its folders.
			return sides{}, err
		}
		if headCatalog() != nil || wantsBase {
			built.base = snapshot
		}
	}
	err := awaitHead()
	return built, err
}
