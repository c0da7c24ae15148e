package db

import (
	"context"
	"database/sql"
)

// Pool is the database's connections.
type Pool struct {
	*sql.DB
	// line, where there is only one connection, has callers wait here in order. database/sql picks
	// one of its own waiters at random, so a webhook would be left to wait behind any number of jobs.
	line chan struct{}
}

// Urgent gives the pool for a statement that a webhook's answer waits for. It goes ahead of the waiting jobs.
func (p Pool) Urgent() Pool { return Pool{DB: p.DB} }

// Serial reports whether there is only one connection, so that transactions never overlap.
func (p Pool) Serial() bool { return p.line != nil }

func (p Pool) waitingLine() chan struct{} { return p.line }

// awaitTurn waits for a pool's one connection, and gives the function that ends the turn. A transaction has it already.
func awaitTurn(ctx context.Context, q Querier) (end func(), err error) {
	pool, _ := q.(interface{ waitingLine() chan struct{} })
	if pool == nil || pool.waitingLine() == nil {
		return func() {}, nil
	}
	select {
	case pool.waitingLine() <- struct{}{}:
		return func() { <-pool.waitingLine() }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
