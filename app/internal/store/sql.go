package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
)

// querier is the database or a transaction. Every statement goes through the functions here.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// numbered turns each ? into $1, $2 and so on, which both databases take.
func numbered(statement string) string {
	parts := strings.Split(statement, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

func storable(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = escapeText(text)
		}
	}
	return args
}

func exec(ctx context.Context, q querier, statement string, args ...any) error {
	_, err := changes(ctx, q, statement, args...)
	return err
}

// changes runs a statement, and reports whether it touched a row.
func changes(ctx context.Context, q querier, statement string, args ...any) (bool, error) {
	endTurn, err := awaitTurn(ctx, q)
	if err != nil {
		return false, err
	}
	defer endTurn()
	result, err := q.ExecContext(ctx, numbered(statement), storable(args)...)
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	return count > 0, err
}

// list gives a value for each row. fields says where the columns go.
func list[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	endTurn, err := awaitTurn(ctx, q)
	if err != nil {
		return nil, err
	}
	defer endTurn()
	rows, err := q.QueryContext(ctx, numbered(query), storable(args)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		columns := fields(&value)
		if err := rows.Scan(columns...); err != nil {
			return nil, err
		}
		for _, column := range columns {
			if text, ok := column.(*string); ok {
				*text = unescapeText(*text)
			}
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// column is list for a single column.
func column[T any](ctx context.Context, q querier, query string, args ...any) ([]T, error) {
	return list(ctx, q, func(value *T) []any { return []any{value} }, query, args...)
}

// first gives the zero value for an empty list.
func first[T any](values []T, err error) (value T, _ error) {
	if len(values) > 0 {
		value = values[0]
	}
	return value, err
}

// scope names the rows that a transaction reads and then writes. Transactions of one scope run one after another.
type scope string

// installation is the scope of all that is stored about an installation's repositories.
func installation(id int64) scope { return scope(fmt.Sprint("installation ", id)) }

// unscoped is for a transaction that writes nothing on the strength of what it has read.
const unscoped scope = ""

// inTx does all of work or nothing. work may be called again, and must not use s.db, which may have no other connection.
func (s *Store) inTx(ctx context.Context, scope scope, work func(*sql.Tx) error) error {
	return s.inTxOn(ctx, s.db, scope, work)
}

func (s *Store) inTxOn(ctx context.Context, db pool, scope scope, work func(*sql.Tx) error) error {
	endTurn, err := awaitTurn(ctx, db)
	if err != nil {
		return err
	}
	defer endTurn()
	const tries = 5
	for range tries {
		if err = s.tryTx(ctx, scope, work); !s.engine.collided(err) {
			break
		}
	}
	return err
}

func (s *Store) tryTx(ctx context.Context, scope scope, work func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := s.checkClaim(ctx, tx); err != nil {
		return err
	}
	if scope != unscoped {
		if err := s.engine.lock(ctx, tx, scope); err != nil {
			return err
		}
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// write is changes for a job's single statement, which needs a transaction only to check the job's claim.
func (s *Store) write(ctx context.Context, statement string, args ...any) (changed bool, err error) {
	err = s.inTx(ctx, unscoped, func(tx *sql.Tx) (err error) {
		changed, err = changes(ctx, tx, statement, args...)
		return err
	})
	return changed && err == nil, err
}

// set is write for a caller to whom it is all the same whether a row changed.
func (s *Store) set(ctx context.Context, statement string, args ...any) error {
	_, err := s.write(ctx, statement, args...)
	return err
}

func (s *Store) enqueue(ctx context.Context, tx *sql.Tx, job Job, options *river.InsertOpts) error {
	inserted, err := s.queue.InsertTx(ctx, tx, job, options)
	if err != nil {
		return err
	}
	if err := s.engine.restamp(ctx, tx, inserted.Job.ID); err != nil {
		return err
	}
	return s.wake(ctx, tx, inserted.Job.Queue)
}

// wake has every process look into some queues. River does that too, but not for a job that is resumed or closely follows another.
func (s *Store) wake(ctx context.Context, tx *sql.Tx, queues ...string) error {
	notices := riverdriver.NotifyManyParams{Topic: "river_insert"}
	for _, queue := range slices.Compact(slices.Sorted(slices.Values(queues))) {
		notices.Payload = append(notices.Payload, fmt.Sprintf(`{"queue": %q}`, queue))
	}
	if len(notices.Payload) == 0 {
		return nil
	}
	return s.driver.UnwrapExecutor(tx).NotifyMany(ctx, &notices)
}

// now reads the database's clock, which is the same for every machine.
func now(ctx context.Context, q querier) (time.Time, error) {
	unix, err := first(column[int64](ctx, q, `SELECT unixepoch()`))
	return time.Unix(unix, 0), err
}

// seconds is a duration in the unit of the stored times.
func seconds(duration time.Duration) int64 { return int64(duration / time.Second) }
