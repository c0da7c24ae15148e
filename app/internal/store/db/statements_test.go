package db_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db/dbtest"
)

func TestAKeptStatementGivesEachCallerItsOwnRows(t *testing.T) {
	f := dbtest.OnSQLite(t, t.TempDir())
	const query = `SELECT value FROM json_each(?)`
	for round := range 2 * db.MaxStatements {
		f.Expect(fmt.Sprint(`SELECT `, round), fmt.Sprint(round))
		if _, err := db.Column[int](t.Context(), f.DB, query, "not JSON"); err == nil {
			t.Fatal("want an error")
		}
		f.Must(f.DB.InTx(t.Context(), db.Unscoped, func(tx *sql.Tx) error {
			got, err := db.List(t.Context(), tx, func(outer *int) []any {
				if inner, err := db.Column[int](t.Context(), tx, query, "[7, 8]"); fmt.Sprint(inner) != "[7 8]" {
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
