package store

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
)

func TestEachAuditedRepositoryIsListedOnce(t *testing.T) {
	onBoth(t, func(f fixture) {
		var want []gh.Repo
		for _, repo := range []gh.Repo{{InstallationID: 1, ID: 2}, {InstallationID: 1, ID: 9}, {InstallationID: 7, ID: 2}, {}} {
			got, err := f.AuditedRepos(f.Context())
			slices.SortFunc(got, func(a, b gh.Repo) int {
				return cmp.Or(cmp.Compare(a.InstallationID, b.InstallationID), cmp.Compare(a.ID, b.ID))
			})
			if err != nil || !slices.Equal(got, want) {
				f.Errorf("got %v, %v, want %v", got, err, want)
			}
			f.track(Cause{"guid", repo}, pull(1), RunOptions{})
			f.track(Cause{"guid", repo}, pull(2), RunOptions{})
			want = append(want, repo)
		}
	})
}

// On SQLite, every webhook waits while a statement reads a whole table.
func TestNoChoreReadsAWholeTableThatGrows(t *testing.T) {
	f := onSQLite(t, t.TempDir())
	ctx := t.Context()
	f.finished(cause, pull(1))
	f.finished(cause, pull(1))
	f.passTime(30 * day)
	// The connection keeps each statement that it has run.
	keptStatements := func() (statements []string) {
		conn, err := f.db.Conn(ctx)
		f.Must(err)
		defer conn.Close()
		f.Must(conn.Raw(func(raw any) error {
			for _, statement := range reflect.ValueOf(raw).Elem().FieldByName("idle").MapKeys() {
				statements = append(statements, statement.String())
			}
			return nil
		}))
		return statements
	}
	f.db.SetMaxIdleConns(0) // A new connection has run none.
	f.db.SetMaxIdleConns(1)
	f.expectExpired(day, 1)
	f.Must(f.queue.ResumeAbandoned(ctx))
	f.beat()
	_, err := f.AuditedRepos(ctx)
	f.Must(err)
	_, err = f.IsBase(ctx, Branch{cause.Repo, "main"})
	f.Must(err)
	_, err = f.Bases(ctx, 1)
	f.Must(err)
	f.Must(f.Rejudge(ctx, cause, "main", "new", false))
	f.Must(f.SetProfile(ctx, gh.Profile{Repo: cause.Repo}))
	f.finished(cause, pull(2))
	f.Must(f.Forget(ctx, cause.Repo))
	f.Must(f.Forget(ctx, gh.Repo{InstallationID: 1}))

	ours := regexp.MustCompile(`^(WITH|SELECT|DELETE FROM|UPDATE) (?s:.*)\b(runs|deliveries|scores|established_servers)\b`)
	scan := regexp.MustCompile(`^SCAN (runs|deliveries|scores|established_servers|past|live)\b`)
	// Of a repository's runs, few are current.
	everyRun := regexp.MustCompile(`INDEX runs_by_\w+ \((installation_id|repository_id)=\?\)`)
	explained := 0
	for _, statement := range keptStatements() {
		if !ours.MatchString(statement) {
			continue
		}
		explained++
		steps, err := db.List(ctx, f.db, func(step *string) []any { return []any{new(int), new(int), new(int), step} },
			`EXPLAIN QUERY PLAN `+statement, make([]any, strings.Count(statement, "$"))...)
		f.Must(err)
		for _, step := range steps {
			if scan.MatchString(step) && !strings.HasSuffix(step, "INDEX unfinished_runs") ||
				everyRun.MatchString(step) && strings.Contains(statement, " AND is_current") {
				t.Errorf("%s in\n%s", step, statement)
			}
		}
	}
	if explained < 10 {
		t.Errorf("only %d statements were found", explained)
	}
}
