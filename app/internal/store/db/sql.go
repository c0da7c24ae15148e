package db

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Querier is the database or a transaction. Every statement goes through the functions here.
type Querier interface {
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

// Exec runs a statement.
func Exec(ctx context.Context, q Querier, statement string, args ...any) error {
	_, err := Changed(ctx, q, statement, args...)
	return err
}

// Changed runs a statement, and reports whether it touched a row.
func Changed(ctx context.Context, q Querier, statement string, args ...any) (bool, error) {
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

// List gives a value for each row. fields says where the columns go.
func List[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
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

// Column is List for a single column.
func Column[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return List(ctx, q, func(value *T) []any { return []any{value} }, query, args...)
}

// Value is Column for a single row. It gives the zero value if there is none.
func Value[T any](ctx context.Context, q Querier, query string, args ...any) (T, error) {
	return First(Column[T](ctx, q, query, args...))
}

// First gives the first value, or the zero value for an empty list.
func First[T any](values []T, err error) (value T, _ error) {
	if len(values) > 0 {
		value = values[0]
	}
	return value, err
}

// Now reads the database's clock, which is the same for every machine.
func Now(ctx context.Context, q Querier) (time.Time, error) {
	unix, err := Value[int64](ctx, q, `SELECT unixepoch()`)
	return time.Unix(unix, 0), err
}

// Seconds is a duration in the unit of the stored times.
func Seconds(duration time.Duration) int64 { return int64(duration / time.Second) }

// Mark reads a named time.
func Mark(ctx context.Context, q Querier, name string) (time.Time, error) {
	unix, err := Value[int64](ctx, q, `SELECT marked_at FROM marks WHERE name = ?`, name)
	return time.Unix(unix, 0), err
}

// SetMark stores a named time.
func SetMark(ctx context.Context, q Querier, name string, at time.Time) error {
	return Exec(ctx, q, `INSERT INTO marks (name, marked_at) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET marked_at = excluded.marked_at`, name, at.Unix())
}
