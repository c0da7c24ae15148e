package mcp

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lapse"
)

const (
	// probePatience is how long a probe may go unanswered, and overtaken how much longer once the
	// server has answered a later request. Both grow with the time that listing took.
	probePatience = 5 * time.Second
	overtaken     = time.Second
	// maxSilences bounds the time spent on a server that answers no probe.
	maxSilences = 3

	// futureVersion is no revision. Some servers take any past date for a legacy one.
	futureVersion = "2099-01-01"
	unknownMethod = "mcp-referee/no-such-method"
	invalidCursor = `"mcp-referee: not a cursor"`
)

// prober sends a listed server what no ordinary client sends, and records the lapses in its
// answers. No probe makes it run a tool, resource or prompt handler.
type prober struct {
	*visit
	capabilities    *jsontree.Value
	patience, grace time.Duration
	// fence, if set, is a method that the server is known to answer. It follows each probe without a
	// pause, and shows that the server has got past the probe.
	fence string
	// down is set once the server has exited, hangs, or is best left alone. No more is sent then,
	// and no verdict given.
	down     bool
	silences int
}

func newProber(v *visit) *prober {
	return &prober{
		visit: v, capabilities: jsontree.Lenient(v.catalog.Capabilities), down: NothingListed(v.catalog) != nil,
		patience: probePatience + 3*v.listTook, grace: overtaken + 3*v.listTook,
	}
}

// outcome is what came of a probe. The zero value stands for one that shows nothing.
type outcome struct {
	audit.Answer
	result, failure *jsontree.Value
}

func outcomeOf(r reply) outcome { return outcome{r.answer(), r.result, r.failure} }

func (o outcome) succeeded() bool { return o.Reaction == audit.ReactionResult }

// is reports whether the answer is the error with this code and, on Streamable HTTP, this status.
func (o outcome) is(code, status int) bool {
	return o.Code == code && (o.Status == 0 || o.Status == status)
}

// binds reports whether the server's revision rules out a kind of lapse, so that it is worth a probe.
func (p *prober) binds(kind audit.LapseKind) bool { return lapse.Binds(kind, p.revision()) }

// require records a lapse if a probe shows something, and that is not right.
func (p *prober) require(right bool, kind audit.LapseKind, subject string, got outcome) {
	if !right && got.Answer != (audit.Answer{}) {
		p.record(kind, subject, got.Answer)
	}
}

// ask sends a request, with the era's _meta unless it has its own.
func (p *prober) ask(ctx context.Context, method string, with params) outcome {
	if with.Meta == nil {
		with.Meta = p.meta
	}
	id, message := p.compose(method, with)
	return p.exchange(ctx, id, message)
}

// exchange sends a probe and the fence, and reads until both are answered or will not be.
func (p *prober) exchange(ctx context.Context, id int, message []byte) outcome {
	if p.down {
		return outcome{}
	}
	waiting, giveUp := context.WithTimeout(ctx, p.patience)
	defer giveUp()
	p.orphan = id
	defer func() { p.orphan = 0 }()

	var answer *reply
	fence, err := 0, p.transport.send(waiting, message, id)
	if p.fence != "" && err == nil {
		fence, err = p.request(waiting, p.fence, params{Meta: p.meta})
	}
	for err == nil && (answer == nil || fence != 0) {
		var replies []reply
		replies, err = p.read(waiting)
		for _, r := range replies {
			if r.id == id {
				answer, p.orphan = &r, 0
			} else if r.id == fence && fence != 0 {
				fence = 0
				time.AfterFunc(p.grace, giveUp)
			}
		}
	}
	switch {
	case err == nil:
		return p.conclude(ctx, *answer)
	case waiting.Err() != nil && fence != 0:
		p.down = true
		if answer != nil {
			return p.conclude(ctx, *answer)
		}
	}
	return p.conclude(ctx, reply{fault: err})
}

// conclude says what a reply, or the lack of one, shows, and whether to go on.
func (p *prober) conclude(ctx context.Context, r reply) outcome {
	switch {
	case ctx.Err() != nil, r.status == http.StatusTooManyRequests, errors.Is(r.fault, errLimit), errors.Is(r.fault, jsontree.ErrTooLarge):
		p.down = true
		return outcome{}
	case r.fault == nil || r.status != 0:
		return outcomeOf(r)
	case errors.Is(r.fault, context.DeadlineExceeded), errors.Is(r.fault, context.Canceled):
		p.silences++
		p.down = p.down || p.silences == maxSilences
		return outcome{Answer: audit.Answer{Reaction: audit.ReactionSilence}}
	}
	p.down = true
	return outcome{Answer: audit.Answer{Reaction: audit.ReactionExit}}
}

// provoke runs probes whose side effects, such as a log line, an ordinary client would never meet.
// The request before it, and each fence, mark off those from what the server says in any case.
func (p *prober) provoke(fence string, probes func()) {
	if p.web.streamable() == nil {
		p.fence = fence
	}
	p.provoking.Store(true)
	probes()
	p.provoking.Store(p.down || p.fence == "")
}

// firstPage is that of some list which the server gave in full, of tools if possible.
func (p *prober) firstPage() (page, bool) {
	for _, kind := range audit.ListKinds() {
		if pages := p.pages[kind]; len(pages) > 0 {
			return pages[0], true
		}
	}
	return page{}, false
}

// probeEitherEra goes from the harmless to what some servers die of.
func (p *prober) probeEitherEra(ctx context.Context) {
	p.probeCursors(ctx)
	got := p.ask(ctx, unknownMethod, params{})
	p.require(got.Code == methodNotFound && (p.meta == nil || got.is(methodNotFound, http.StatusNotFound)), lapse.UnknownMethod, "", got)
	if got.Reaction != audit.ReactionSilence {
		p.probeUndeclaredLists(ctx, got)
	}
}

func (p *prober) probeCursors(ctx context.Context) {
	for _, kind := range audit.ListKinds() {
		if pages := p.pages[kind]; len(pages) > 1 && !p.stale[kind] {
			got := p.ask(ctx, listMethod(kind), params{Cursor: pages[1].cursor})
			p.require(got.succeeded(), lapse.UnstableCursor, listMethod(kind), got)
		}
	}
	if first, ok := p.firstPage(); ok {
		got := p.ask(ctx, listMethod(first.kind), params{Cursor: []byte(invalidCursor)})
		p.require(got.Code == invalidParams, lapse.BadCursor, "", got)
	}
}

// probeUndeclaredLists is told how the server answers a method that it does not have.
func (p *prober) probeUndeclaredLists(ctx context.Context, unknown outcome) {
	kinds := []audit.Kind{audit.KindTool, audit.KindResource, audit.KindPrompt}
	undeclared := slices.DeleteFunc(slices.Clone(kinds), func(kind audit.Kind) bool { return p.capabilities.Get(capabilityFor(kind)).IsSet() })
	if len(undeclared) == len(kinds) {
		return // To declare nothing is a finding already.
	}
	for _, kind := range undeclared {
		got := p.ask(ctx, listMethod(kind), params{})
		if list := got.result.Get(kind.ListKey()); len(list.Items()) > 0 {
			p.record(lapse.UndeclaredList, capabilityFor(kind), audit.Answer{})
		} else if list.IsArray() && !unknown.succeeded() {
			p.record(lapse.EmptyList, capabilityFor(kind), audit.Answer{})
		}
	}
}
