package db

import (
	"context"
	"database/sql/driver"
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

// sqliteConn leaves out ExecContext and QueryContext, so database/sql prepares each statement, runs it and closes it.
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

func (c *preparingConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if kept, found := c.idle[query]; found {
		delete(c.idle, query)
		return keptStatement{kept, c, query}, nil
	}
	prepared, err := c.sqliteConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return keptStatement{prepared.(statement), c, query}, nil
}

func (c *preparingConn) Close() error {
	c.closeIdle()
	return c.sqliteConn.Close()
}

func (c *preparingConn) closeIdle() {
	for _, kept := range c.idle {
		_ = kept.Close() // Its caller has had any error.
	}
	clear(c.idle)
}

// keptStatement goes back to its connection when it is closed. The driver resets it after each run, failed or not.
type keptStatement struct {
	statement
	conn  *preparingConn
	query string
}

func (s keptStatement) Close() error {
	if s.conn.idle[s.query] != nil {
		return s.statement.Close()
	}
	if len(s.conn.idle) >= maxStatements {
		s.conn.closeIdle()
	}
	s.conn.idle[s.query] = s.statement
	return nil
}
