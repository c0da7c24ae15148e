package store

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/riverqueue/river"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
)

var (
	repo     = gh.Repo{InstallationID: 1, ID: 2, Owner: "example", Name: "server"}
	pull     = gh.Pull{Number: 3, HeadSHA: "abc", BaseRef: "main"}
	delivery = Delivery{GUID: "guid", Event: "pull_request", Payload: []byte("{}")}
)

func open(t *testing.T, dir string) (*Store, *Queue) {
	t.Helper()
	store, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	queue, err := store.NewQueue(&river.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return store, queue
}

func exec(t *testing.T, store *Store, statement string) {
	t.Helper()
	if _, err := store.db.ExecContext(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}

func counts(t *testing.T, store *Store) (rows [3]int) {
	t.Helper()
	query := `SELECT (SELECT count(*) FROM deliveries), (SELECT count(*) FROM runs), (SELECT count(*) FROM river_job WHERE state = 'available')`
	if err := store.db.QueryRowContext(t.Context(), query).Scan(&rows[0], &rows[1], &rows[2]); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestAcceptIsAllOrNothingAndOnce(t *testing.T) {
	store, queue := open(t, filepath.Join(t.TempDir(), "odd ?#% name"))
	exec(t, store, `CREATE TRIGGER full BEFORE INSERT ON river_job BEGIN SELECT RAISE(ABORT, 'disk full'); END`)
	if _, err := store.Accept(t.Context(), queue, delivery, repo, pull); err == nil || counts(t, store) != [3]int{} {
		t.Fatalf("without its job, the delivery gave %v and left %v", err, counts(t, store))
	}

	exec(t, store, `DROP TRIGGER full`)
	id, err := store.Accept(t.Context(), queue, delivery, repo, pull)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := store.Accept(t.Context(), queue, delivery, repo, pull); again != "" || err != nil || counts(t, store) != [3]int{1, 1, 1} {
		t.Errorf("a redelivery gave %q, %v and left %v", again, err, counts(t, store))
	}
	run, err := store.Run(t.Context(), id)
	if diff := cmp.Diff(Run{ID: id, Delivery: "guid", Repo: repo, Pull: pull}, run); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestOpenResumesTheJobsOfADeadProcessAndRefusesALiveOnes(t *testing.T) {
	dir := t.TempDir()
	store, queue := open(t, dir)
	if _, err := store.Accept(t.Context(), queue, delivery, repo, pull); err != nil {
		t.Fatal(err)
	}
	exec(t, store, `UPDATE river_job SET state = 'running'`)
	if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "another process") || counts(t, store)[2] != 0 {
		t.Errorf("a second process got %v", err)
	}
	if err := store.Close(); err != nil {
		t.Fatal(err)
	}
	if store, _ = open(t, dir); counts(t, store)[2] != 1 {
		t.Error("the job stays running")
	}
}

func TestOpenRefusesANewerDatabase(t *testing.T) {
	dir := t.TempDir()
	store, _ := open(t, dir)
	exec(t, store, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
	if err := store.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "run the newer release") {
		t.Errorf("got %v", err)
	}
}
