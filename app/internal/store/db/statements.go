package db

import (
	"context"
	"database/sql/driver"
	"errors"
)

// maxStatements is well over what the store and the queue use. Only lists of varying length make more.
const maxStatements = 200

// preparing makes connections that keep their prepared statements, since parsing each time
// doubles the wait of webhooks under load. PostgreSQL's driver does this itself.
type preparing struct{ driver.Connector }

func (p preparing) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparingConn{conn.(sqliteConn), map[string]statement{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparingConn needs no lock, since database/sql uses a connection from one goroutine at a time.
type preparingConn struct {
	sqliteConn
	// idle lacks the statements whose rows are being read.
	idle map[string]statement
}

func (c *preparingConn) take(ctx context.Context, query string) (statement, error) {
	if kept, found := c.idle[query]; found {
		delete(c.idle, query)
		return kept, nil
	}
	prepared, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return prepared.(statement), nil
}

// keep drops a statement that failed, whose state is in doubt.
func (c *preparingConn) keep(query string, used statement, failure error) {
	if len(c.idle) >= maxStatements {
		c.closeIdle()
	}
	if failure != nil || c.idle[query] != nil {
		_ = used.Close() // It would only repeat the failure.
		return
	}
	c.idle[query] = used
}

func (c *preparingConn) closeIdle() {
	for _, kept := range c.idle {
		_ = kept.Close() // Its last run succeeded.
	}
	clear(c.idle)
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	prepared, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := prepared.ExecContext(ctx, args)
	c.keep(query, prepared, err)
	return result, err
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	prepared, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := prepared.QueryContext(ctx, args)
	if err != nil {
		c.keep(query, prepared, err)
		return nil, err
	}
	return preparedRows{rows, func(err error) { c.keep(query, prepared, errors.Join(err, ctx.Err())) }}, nil
}

func (c *preparingConn) Close() error {
	c.closeIdle()
	return c.sqliteConn.Close()
}

type preparedRows struct {
	driver.Rows
	closed func(error)
}

func (r preparedRows) Close() error {
	err := r.Rows.Close()
	r.closed(err)
	return err
}
