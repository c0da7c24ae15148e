package scan

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/parallel"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// listSides lists a pair's head, and begins the base while the head is being listened to.
// wantsBase says whether the base is needed even though the head has failed.
func (c *checkoutScan) listSides(ctx context.Context, p pair, wantsBase bool) (pair, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	job := listJob{tree: c.trees.Head, server: p.found, side: headSide}
	calls, confined := c.callsFor(cmp.Or(p.foundAtBase, &p.found).Name), c.runner.Backend() != sandbox.None
	if confined || c.AllowCalls {
		job.calls = calls
	} else {
		p.calls.NotRun = notConfined
	}
	listening, done := make(chan struct{}), make(chan struct{})
	// Without a sandbox the two would share the host's ports, and calls would hold two workspaces for long.
	if confined && len(calls) == 0 {
		job.listening = sync.OnceFunc(func() { close(listening) })
	}

	var head, base listed
	awaitHead := parallel.Ahead(func() (err error) {
		defer close(done)
		head, err = c.list(ctx, c.runner, job)
		return err
	})
	headCatalog := func() *audit.MaskedCatalog {
		_ = awaitHead() // After an error there is no snapshot.
		return audited(head.snapshot)
	}
	needsBase := func() bool { return awaitHead() == nil && (wantsBase || headCatalog() != nil) }
	startsBase := true
	select {
	case <-listening:
	case <-done:
		startsBase = needsBase()
	}
	if startsBase && p.foundAtBase != nil {
		var err error
		base, err = c.list(ctx, c.runner, listJob{tree: c.trees.Base, server: *p.foundAtBase, side: baseSide, against: headCatalog})
		if err != nil {
			cancel()
			_ = awaitHead() // It ends with the context, and must not outlive its folders.
			return p, err
		}
	}
	if needsBase() {
		p.Base = base.snapshot
	}
	p.Head, p.calls.Transcripts = head.snapshot, head.answers
	c.addSteps(p.found.Name, slices.Concat(head.steps, base.steps))
	return p, awaitHead()
}
