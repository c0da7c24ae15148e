package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
)

const (
	// probeSilence is how long server/discover goes unanswered before initialize is tried too.
	probeSilence = 2 * time.Second
	// secondOpinion is the time for a start whose silence is expected: initialize after a first
	// instance hung, or on a server that may be stateless only.
	secondOpinion = 10 * time.Second
)

// Collect asks a server for its catalog, allowing it timeout to start and again to list. When it
// fails, the catalog holds what was seen until then, or is nil. The caller must check ctx: a
// failure after it has ended says nothing about the server.
func Collect(ctx context.Context, dial Dial, timeout time.Duration) (*audit.Catalog, *audit.Failure) {
	client := collector{dial: dial, timeout: timeout}
	began := time.Now()
	visit := client.visit(ctx, eitherEra(min(probeSilence, timeout/2)), timeout)
	if errors.Is(visit.err, errSlowModern) {
		visit = client.visit(ctx, eitherEra(timeout), timeout)
	}
	switch {
	case visit.catalog == nil:
		// Some legacy servers die or hang on server/discover, which is not held against them.
		patience := timeout
		if errors.Is(visit.err, context.DeadlineExceeded) {
			patience = min(timeout, secondOpinion)
		}
		// The first failure is the one to report when the second had less time and used it up.
		if second := client.visit(ctx, legacyEra, patience); patience == timeout || !errors.Is(second.err, context.DeadlineExceeded) || second.catalog != nil {
			visit = second
		}
	case visit.stateless && visit.err == nil:
		// Only trying shows whether a stateless server speaks the other era too.
		legacy := client.visit(ctx, legacyEra, min(timeout, secondOpinion+2*time.Since(began)))
		if legacy.catalog != nil {
			visit.catalog = unite(visit.catalog, legacy.catalog)
			visit.err, visit.failure = legacy.err, legacy.failure
		}
	}
	if visit.failure == nil {
		if visit.failure = NothingListed(visit.catalog); visit.failure != nil {
			visit.failure.Log = visit.log
		}
	}
	return visit.catalog, visit.failure
}

type collector struct {
	dial    Dial
	timeout time.Duration
}

// visit is what one instance of the server gave.
type visit struct {
	// catalog is nil when the handshake failed.
	catalog   *audit.Catalog
	stateless bool
	log       string
	err       error
	failure   *audit.Failure
}

func (c collector) visit(ctx context.Context, open handshake, patience time.Duration) visit {
	log := &text.Tail{}
	transport, err := c.dial(ctx, log)
	if err != nil {
		return visit{err: err, failure: &audit.Failure{Stage: audit.StageStart, Message: "The server could not be run: " + text.Quote(err.Error()) + "."}}
	}
	s := &session{transport: transport, log: log, stale: map[audit.Kind]bool{}}

	var v visit
	starting, cancelStart := context.WithTimeout(ctx, patience)
	defer cancelStart()
	if catalog, err := open(starting, s); err != nil {
		v.err, v.failure = err, &audit.Failure{Stage: audit.StageStart, Message: startMessage(err, patience)}
	} else {
		listing, cancelList := context.WithTimeout(ctx, c.timeout)
		defer cancelList()
		v.catalog, v.stateless, s.opened = catalog, s.meta != nil, true
		if method, err := s.listAll(listing, catalog); err != nil {
			v.err, v.failure = err, &audit.Failure{Stage: audit.StageList, Message: listMessage(err, method, c.timeout)}
		}
	}

	s.close()
	v.log = log.String()
	if v.failure != nil {
		v.failure.Log = v.log
	}
	if v.catalog != nil {
		v.catalog.Observations.StdoutNoise = s.noise
		if version := jsontree.Lenient(v.catalog.ProtocolVersion); version.HasText() {
			v.catalog.Observations.Protocols = []string{version.Text()}
		}
	}
	return v
}

func startMessage(err error, timeout time.Duration) string {
	const advice = " It must keep running and speak MCP on stdin and stdout, or at its `url`; check the arguments and variables that it is started with."
	var refused *refusal
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("The server did not answer the handshake within %s, set by `--timeout`.%s", timeout, advice)
	case errors.As(err, &refused):
		return "The server " + refused.reason + "."
	}
	return fmt.Sprintf("The server %s before it answered the handshake.%s", err, advice)
}

func listMessage(err error, method string, timeout time.Duration) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("The server did not finish answering `%s` within %s, set by `--timeout`.", method, timeout)
	}
	return fmt.Sprintf("The server %s while it was asked for `%s`.", err, method)
}

// NothingListed is the failure of a catalog whose lists are all empty, and nil for any other.
func NothingListed(catalog *audit.Catalog) *audit.Failure {
	if slices.ContainsFunc(audit.ListKinds(), func(kind audit.Kind) bool { return len(*catalog.List(kind)) > 0 }) {
		return nil
	}
	message := "The server listed no tool, resource or prompt, so there is nothing to audit. If it offers them only once it is configured, give it placeholder variables."
	if observed := catalog.Observations; observed != nil && len(observed.ListFailures) > 0 {
		first := observed.ListFailures[0]
		message = fmt.Sprintf("The server listed nothing: %s %s.", text.Quote(listMethod(first.Kind)), text.Line(first.Reason))
	}
	return &audit.Failure{Stage: audit.StageList, Message: message}
}

// unite adds to the stateless era's catalog what only the legacy era lists, and keeps the
// legacy catalog beside it so that both versions of an item are linted.
func unite(modern, legacy *audit.Catalog) *audit.Catalog {
	for _, kind := range audit.ListKinds() {
		name := func(raw []byte) string { return jsontree.Lenient(raw).Get(kind.NameKey()).Text() }
		listed := map[string]bool{}
		for _, raw := range *modern.List(kind) {
			listed[name(raw)] = true
		}
		for _, raw := range *legacy.List(kind) {
			if !listed[name(raw)] {
				*modern.List(kind) = append(*modern.List(kind), raw)
			}
		}
	}
	observed := modern.Observations
	observed.Protocols = slices.Compact(append(observed.Protocols, legacy.Observations.Protocols...))
	observed.OtherEra = legacy
	return modern
}
