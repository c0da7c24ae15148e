package db

import (
	"database/sql"
	"fmt"
	"testing"
)

func TestAKeptStatementGivesEachCallerItsOwnRows(t *testing.T) {
	f := onSQLite(t, t.TempDir())
	const query = `SELECT value FROM json_each(?)`
	for round := range 2 * maxStatements {
		f.expect(fmt.Sprint(`SELECT `, round), fmt.Sprint(round))
		if _, err := Column[int](t.Context(), f.DB, query, "not JSON"); err == nil {
			t.Fatal("want an error")
		}
		f.must(f.InTx(t.Context(), Unscoped, func(tx *sql.Tx) error {
			got, err := List(t.Context(), tx, func(outer *int) []any {
				if inner, err := Column[int](t.Context(), tx, query, "[7, 8]"); fmt.Sprint(inner) != "[7 8]" {
					t.Fatalf("the inner query gave %v, %v", inner, err)
				}
				return []any{outer}
			}, query, "[1, 2, 3]")
			if fmt.Sprint(got) != "[1 2 3]" {
				t.Fatalf("the outer query gave %v, %v", got, err)
			}
			return err
		}))
	}
}
