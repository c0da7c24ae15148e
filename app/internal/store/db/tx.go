package db

import (
	"context"
	"database/sql"
	"fmt"
)

// Scope names the rows that a transaction reads and then writes. Transactions of one scope run one after another.
type Scope string

// Installation is the scope of all that is stored about an installation's repositories.
func Installation(id int64) Scope { return Scope(fmt.Sprint("installation ", id)) }

// Unscoped is for a transaction that writes nothing on the strength of what it has read.
const Unscoped Scope = ""

type guardKey struct{}

// GuardWrites gives a context whose transactions begin with a call of allowed, and fail with its error.
func GuardWrites(ctx context.Context, allowed func(context.Context, Querier) error) context.Context {
	return context.WithValue(ctx, guardKey{}, allowed)
}

// InTx does all of work or nothing. work may be called again, and must not use the DB, which may have no other connection.
func (d *DB) InTx(ctx context.Context, scope Scope, work func(*sql.Tx) error) error {
	endTurn, err := awaitTurn(ctx, d)
	if err != nil {
		return err
	}
	defer endTurn()
	return d.InUrgentTx(ctx, scope, work)
}

// InUrgentTx is InTx that goes ahead of the waiting jobs.
func (d *DB) InUrgentTx(ctx context.Context, scope Scope, work func(*sql.Tx) error) (err error) {
	const tries = 5
	for range tries {
		if err = d.tryTx(ctx, scope, work); !collided(err) {
			break
		}
	}
	return err
}

func (d *DB) tryTx(ctx context.Context, scope Scope, work func(*sql.Tx) error) error {
	tx, err := d.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if allowed, guarded := ctx.Value(guardKey{}).(func(context.Context, Querier) error); guarded {
		if err := allowed(ctx, tx); err != nil {
			return err
		}
	}
	if err := d.Lock(ctx, tx, scope); err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Lock gives a transaction a further scope.
func (d *DB) Lock(ctx context.Context, tx *sql.Tx, scope Scope) error {
	if scope == Unscoped || d.Dialect.lock == "" {
		return nil
	}
	return Exec(ctx, tx, d.Dialect.lock, string(scope))
}

// Write is Changed for a job's single statement, which needs a transaction only for the context's guard.
func (d *DB) Write(ctx context.Context, statement string, args ...any) (changed bool, err error) {
	err = d.InTx(ctx, Unscoped, func(tx *sql.Tx) (err error) {
		changed, err = Changed(ctx, tx, statement, args...)
		return err
	})
	return changed && err == nil, err
}

// Set is Write for a caller to whom it does not matter whether a row changed.
func (d *DB) Set(ctx context.Context, statement string, args ...any) error {
	_, err := d.Write(ctx, statement, args...)
	return err
}
