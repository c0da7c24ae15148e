package db_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db/dbtest"
	"github.com/mcp-referee/mcp-referee/app/pgtest"
)

func expectFault(f dbtest.Fixture, err error, damage, cause string) {
	f.Helper()
	if fault, ok := errors.AsType[*db.Fault](err); !ok || !strings.Contains(fault.Cause, cause) || fault.Cure == "" {
		f.Errorf("after %s, want a fault with %q, got %v", damage, cause, err)
	}
}

// neededTables lists all but those that only a start reads.
const neededTables = ` NOT IN ('goose_db_version', 'river_migration', 'sqlite_sequence')`

func TestAnyMissingTableOrColumnIsAFaultWhileItLasts(t *testing.T) {
	dbtest.OnBoth(t, func(f dbtest.Fixture) {
		columns, err := db.Column[string](f.Context(), f.DB, f.Either(
			`SELECT t.name || ' ' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.name`,
			`SELECT table_name || ' ' || column_name FROM information_schema.columns WHERE table_schema = current_schema() AND table_name`)+neededTables)
		f.Must(err)
		seen := map[string]bool{}
		for _, name := range columns {
			table, column, _ := strings.Cut(name, " ")
			try := func(damage, repair string) {
				f.Exec(damage)
				expectFault(f, f.DB.Probe(f.Context()), damage, "table "+table+" is damaged or missing")
				f.Exec(repair)
			}
			if !seen[table] {
				try("ALTER TABLE "+table+" RENAME TO gone", "ALTER TABLE gone RENAME TO "+table)
				f.Must(f.DB.Probe(f.Context()))
			}
			// SQLite is slow to rename, and has the same columns.
			if !f.DB.Serial() || !seen[table] {
				try("ALTER TABLE "+table+" RENAME "+column+" TO gone", "ALTER TABLE "+table+" RENAME gone TO "+column)
			}
			seen[table] = true
		}
		f.Must(f.DB.Probe(f.Context()))
		for table := range seen {
			f.Expect(`SELECT count(*) FROM `+table, map[bool]string{true: "1", false: "0"}[table == "marks"])
		}
		if len(seen) != db.ProbeCount {
			f.Errorf("%d tables for %d probes", len(seen), db.ProbeCount)
		}
	})
}

func TestADamagedPageOfAnyTableOrIndexIsAFault(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	f := dbtest.OnSQLite(t, dir)
	f.Exec(`INSERT INTO river_leader (elected_at, expires_at, leader_id) VALUES (0, 0, 'a')`)
	type tree struct {
		name string
		page int
	}
	// No job here is a unique one.
	trees, err := db.List(t.Context(), f.DB, func(t *tree) []any { return []any{&t.name, &t.page} },
		`SELECT name, rootpage FROM sqlite_schema WHERE name != 'river_job_unique_idx' AND tbl_name`+neededTables)
	f.Must(errors.Join(err, f.DB.Close()))
	path := filepath.Join(dir, db.SQLiteFile)
	sound, err := os.ReadFile(path)
	f.Must(err)
	for _, tree := range trees {
		const pageSize = 4096
		broken := bytes.Clone(sound)
		copy(broken[(tree.page-1)*pageSize:], bytes.Repeat([]byte{0xff}, pageSize))
		f.Must(os.WriteFile(path, broken, 0o600))
		_, err := db.Inspect(t.Context(), dir, "")
		expectFault(f, err, "the loss of "+tree.name, "damaged")
		// Some damage already keeps it from opening.
		if store, err := f.Open(); err == nil {
			expectFault(f, store.Probe(t.Context()), "the loss of "+tree.name, "damaged")
			f.Must(store.Close())
		}
	}
}

func TestADamagedPageOfPostgreSQLIsAFault(t *testing.T) {
	t.Parallel()
	address := pgtest.Database(t)
	f := dbtest.At(t, address)
	// The table is empty, so the server has none of its pages in memory.
	overwrite := func(pages string) {
		f.Exec(`TRUNCATE scores`)
		f.Exec(`SELECT lo_from_bytea(1, decode(` + pages + `, 'hex'))`)
		f.Exec(`SELECT lo_export(1, pg_relation_filepath('scores')), lo_unlink(1)`)
	}
	overwrite(`repeat('ff', 8192)`)
	expectFault(f, f.DB.Probe(t.Context()), "the loss of the last page", "table scores is damaged")
	overwrite(`repeat('ff', 8192) || repeat('00', 8192)`)
	_, err := db.Inspect(t.Context(), "", address)
	expectFault(f, err, "the loss of an old page", "table scores is damaged")
	f.Exec(`TRUNCATE scores`)
	_, err = db.Inspect(t.Context(), "", address)
	f.Must(errors.Join(err, f.DB.Probe(t.Context())))
}

func TestInspectFindsAMissingTable(t *testing.T) {
	t.Parallel()
	for _, table := range []string{"deliveries", "valid_configs", "river_job", "goose_db_version", "river_migration"} {
		dir := t.TempDir()
		f := dbtest.OnSQLite(t, dir)
		f.Exec("ALTER TABLE " + table + " RENAME TO gone")
		_, err := db.Inspect(t.Context(), dir, "")
		expectFault(f, err, "the loss of "+table, "table "+table+" is damaged or missing")
	}
}

func TestSQLiteThatIsReadOnlyOrFull(t *testing.T) {
	t.Parallel()
	f := dbtest.OnSQLite(t, t.TempDir())
	f.Exec(`VACUUM`)
	for _, state := range []struct{ setting, bad, good, cause string }{{"query_only", "1", "0", "read-only"}, {"max_page_count", "1", "1000000", "full"}} {
		f.Exec("PRAGMA " + state.setting + " = " + state.bad)
		expectFault(f, f.DB.Probe(t.Context()), state.setting, state.cause)
		f.Exec("PRAGMA " + state.setting + " = " + state.good)
		f.Must(f.DB.Probe(t.Context()))
	}
}

func TestPostgreSQLThatIsReadOnlyOrForbidden(t *testing.T) {
	t.Parallel()
	address := pgtest.Database(t)
	f := dbtest.At(t, address)
	server, err := url.Parse(address)
	f.Must(err)
	name := strings.TrimPrefix(server.Path, "/")

	_, err = db.Inspect(t.Context(), "", address+"&role=pg_read_all_data")
	expectFault(f, err, "a change of user", "may not write the table deliveries")

	pgtest.Exec(t, "ALTER DATABASE "+name+" SET default_transaction_read_only = on")
	pgtest.Exec(t, fmt.Sprintf("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '%s'", name))
	for range db.DefaultPoolSize + 1 { // The pool has first to drop the connections that were ended.
		err = f.DB.Probe(t.Context())
	}
	expectFault(f, err, "a change to read-only", "read-only")
	pgtest.Exec(t, "ALTER DATABASE "+name+" RESET default_transaction_read_only")
	f.Must(f.DB.Probe(t.Context()))
}
