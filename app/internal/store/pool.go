package store

import (
	"context"
	"database/sql"
)

// pool is the database's connections.
type pool struct {
	*sql.DB
	// line, where there is only one connection, has callers wait here in order. database/sql picks
	// one of its own waiters at random, so a webhook would be left to wait behind any number of jobs.
	line chan struct{}
}

// firstInLine is for what a webhook's answer waits for.
func (p pool) firstInLine() pool { return pool{DB: p.DB} }

// awaitTurn gives the function that ends the turn. A transaction has one already.
func awaitTurn(ctx context.Context, q querier) (end func(), err error) {
	p, _ := q.(pool)
	if p.line == nil {
		return func() {}, nil
	}
	select {
	case p.line <- struct{}{}:
		return func() { <-p.line }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
