package store

import (
	"context"
	"database/sql"

	"github.com/riverqueue/river"
)

// querier is the database or a transaction. Every statement goes through the functions here.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func exec(ctx context.Context, q querier, statement string, args ...any) error {
	_, err := changes(ctx, q, statement, args...)
	return err
}

// changes runs a statement, and reports whether it touched a row.
func changes(ctx context.Context, q querier, statement string, args ...any) (bool, error) {
	result, err := q.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	count, err := result.RowsAffected()
	return count > 0, err
}

// list gives a value for each row. fields says where the columns go.
func list[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		if err := rows.Scan(fields(&value)...); err != nil {
			return nil, err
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

// inTx does all of work or nothing. work must not use s.db, whose one connection it holds.
func (s *Store) inTx(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func (s *Store) enqueue(ctx context.Context, tx *sql.Tx, job Job, options *river.InsertOpts) error {
	_, err := s.queue.InsertTx(ctx, tx, job, options)
	return err
}
