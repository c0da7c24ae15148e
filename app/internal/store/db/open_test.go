package db_test

import (
	"database/sql"
	"errors"
	"net/url"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db/dbtest"
	"github.com/mcp-referee/mcp-referee/app/pgtest"
)

func TestReplicasMigrateTogether(t *testing.T) {
	t.Parallel()
	for _, version := range []int64{0, 2} {
		address, f := pgtest.Database(t), dbtest.Fixture{T: t}
		if version > 0 {
			pool, err := sql.Open("pgx", address)
			f.Must(err)
			f.Must(errors.Join(db.MigratePostgresTo(t.Context(), pool, version), pool.Close()))
		}
		if state, err := db.Inspect(t.Context(), "", address); state.Version != version || state.Exists != (version > 0) || err != nil {
			t.Errorf("before: %+v, %v", state, err)
		}
		var replicas sync.WaitGroup
		for range 6 {
			replicas.Go(func() {
				database, err := db.OpenPostgres(t.Context(), address+"&pool_max_conns=1")
				if err == nil {
					err = database.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		replicas.Wait()
		if state, err := db.Inspect(t.Context(), "", address); state.Version != state.Newest || err != nil {
			t.Errorf("after: %+v, %v", state, err)
		}
	}
}

func TestBothDatabasesHaveTheSameColumns(t *testing.T) {
	t.Parallel()
	const ours = ` WHERE name NOT LIKE 'river%' AND name NOT LIKE 'goose%' AND name NOT LIKE 'sqlite%' ORDER BY name`
	columns, err := db.Column[string](t.Context(), dbtest.OnSQLite(t, t.TempDir()).DB,
		`SELECT name FROM (SELECT t.name || '.' || c.name AS name FROM sqlite_schema t, pragma_table_info(t.name) c)`+ours)
	f := dbtest.OnPostgres(t)
	f.Must(err)
	f.Expect(`SELECT name FROM (SELECT (table_name || '.' || column_name) COLLATE "C" AS name
		FROM information_schema.columns WHERE table_schema = current_schema()) AS columns`+ours, strings.Join(columns, " "))
}

func TestOpenRefusesANewerDatabase(t *testing.T) {
	for name, upgrade := range map[string]string{
		"ours":    `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`,
		"River's": `INSERT INTO river_migration (line, version) VALUES ('main', 9999)`,
	} {
		t.Run(name, func(t *testing.T) {
			dbtest.OnBoth(t, func(f dbtest.Fixture) {
				f.Exec(upgrade)
				f.Must(f.DB.Close())
				if _, err := f.Open(); err == nil || !strings.Contains(err.Error(), "version 9999") || !strings.Contains(err.Error(), "run the newer release") {
					f.Errorf("got %v", err)
				}
			})
		})
	}
}

func TestNoErrorHoldsThePassword(t *testing.T) {
	t.Parallel()
	server, err := url.Parse(pgtest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	rest := "@" + server.Host + server.Path
	for address, cure := range map[string]string{
		"postgres://referee:s3cret" + rest:                            "password authentication failed",
		"postgres://" + server.Host + "/x?user=a&password=s3cret":     "password authentication failed",
		"postgres://referee:s3cret" + rest + "?sslmode=sometimes":     "check the options",
		"postgres://referee:s3cret" + rest + "?pool_max_conns=s3cret": "check the options",
		"postgres://referee:a@s3cret" + rest:                          "percent-encode",
		"postgres://referee:1/s3cret" + rest:                          "percent-encode",
		"postgres://referee:1?s3cret" + rest:                          "percent-encode",
		"postgres://referee:1#s3cret" + rest:                          "percent-encode",
		"postgres://referee:s3cret%zz" + rest:                         "percent-encode",
		"mysql://referee:s3cret" + rest:                               "write postgres://",
		"password=s3cret":                                             "write postgres://",
	} {
		_, opening := db.OpenPostgres(t.Context(), address)
		_, inspecting := db.Inspect(t.Context(), "", address)
		for _, err := range []error{opening, inspecting} {
			if err == nil || strings.Contains(err.Error(), "s3cret") || !strings.Contains(err.Error(), cure) {
				t.Errorf("%s gave %v", address, err)
			}
		}
	}
}

func TestADatabaseThatWillNotDoIsRefusedWithTheCure(t *testing.T) {
	t.Parallel()
	address, f := pgtest.Database(t), dbtest.Fixture{T: t}
	server, err := url.Parse(address)
	f.Must(err)
	name := strings.TrimPrefix(server.Path, "/")
	pgtest.Exec(t, "CREATE DATABASE "+name+"_latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
	defer pgtest.Exec(t, "DROP DATABASE "+name+"_latin WITH (FORCE)")
	pool, err := sql.Open("pgx", address)
	f.Must(err)
	f.Must(errors.Join(db.Exec(t.Context(), pool, `CREATE SCHEMA goose CREATE TABLE goose_db_version (version_id INT);
		INSERT INTO goose.goose_db_version VALUES (3);
		CREATE SCHEMA river CREATE TABLE river_migration (version INT); INSERT INTO river.river_migration VALUES (3)`), pool.Close()))

	for address, cure := range map[string]string{
		strings.Replace(address, name, name+"_latin", 1):  "ENCODING 'UTF8'",
		strings.Replace(address, name, name+"_absent", 1): "create that database",
		"postgres:///referee?host=" + t.TempDir():         "that the server is up",
		address + "&keepalives=1":                         "take that option out",
		address + "&default_transaction_read_only=on":     "name the primary",
		address + "&role=pg_read_all_data":                "the owner of the database",
		address + "&search_path=absent":                   "create the schema",
		address + "&search_path=goose":                    "another program's",
		address + "&search_path=river":                    "another program's",
	} {
		_, opening := db.OpenPostgres(t.Context(), address)
		_, inspecting := db.Inspect(t.Context(), "", address)
		for _, err := range []error{opening, inspecting} {
			if err == nil || !strings.Contains(err.Error(), cure) {
				t.Errorf("want %q, got %v", cure, err)
			}
		}
	}
}

func TestAnyTextComesBackAsItWent(t *testing.T) {
	dbtest.OnBoth(t, func(f dbtest.Fixture) {
		text := rapid.SliceOf(rapid.SampledFrom([]string{"\x00", "\xff", "\xef\xbf", "\xbf", db.EscapeMark, "\ufffd", "0", "f", "é", `\`, "?"}))
		for seed := range 100 {
			want := strings.Join(text.Example(seed), "")
			if got, err := db.Value[string](f.Context(), f.DB, `SELECT CAST(? AS TEXT)`, want); got != want || err != nil {
				f.Fatalf("%q came back as %q, %v", want, got, err)
			}
		}
	})
}

func TestAChildDoesNotKeepTheFoldersLock(t *testing.T) {
	t.Parallel()
	dir, f := filepath.Join(t.TempDir(), "data"), dbtest.Fixture{T: t}
	lock, err := db.LockFolder(dir)
	f.Must(err)
	// This one has the file for good, as any child has between fork and exec.
	child := osexec.CommandContext(t.Context(), "sleep", "600")
	child.ExtraFiles = []*os.File{lock.File()}
	f.Must(child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	f.Must(lock.Close())
	lock, err = db.LockFolder(dir)
	f.Must(err)
	f.Must(lock.Close())
}
