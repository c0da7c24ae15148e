package store

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
)

var (
	pagedRepo = gh.Repo{InstallationID: 1, ID: 2, Owner: "Ann", Name: "Notes"}
	pagedPull = Target{Kind: KindPull, Pull: 1, HeadSHA: "a", BaseRef: "main"}
)

func (f fixture) opens(key string) bool {
	f.Helper()
	run, err := f.RunOfPage(f.Context(), key)
	f.Must(err)
	return run.ID != ""
}

func TestAPageGoesWithItsRunAndWhenItsRepositoryTurnsPrivate(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx, now := f.Context(), time.Now()
		run := f.track(Cause{"d", pagedRepo}, pagedPull, RunOptions{})
		open := func() string {
			key, err := f.OpenPage(ctx, run.ID)
			f.Must(err)
			return key
		}
		key := open()
		f.Must(f.Decide(ctx, run, Outcome{Report: []byte("{}"), Page: Page{Record: []byte{0, 1}, SARIF: []byte{2}}}))
		f.Must(f.AddFixes(ctx, run.ID, Page{Record: []byte{3}}))
		if sarif, err := f.PagePart(ctx, run.ID, PartSARIF); err != nil || len(sarif) != 1 || open() != key {
			f.Errorf("the fixes left the SARIF %v, %v, or the key changed", sarif, err)
		}

		for _, step := range []struct {
			public            bool
			age               time.Duration
			opens, knowsBadge bool
		}{{false, 9, true, false}, {true, 8, true, true}, {false, 6, false, false}, {true, 7, false, false}, {true, 1, false, true}, {false, 5, false, false}} {
			f.Must(f.SetProfile(ctx, gh.Profile{Repo: pagedRepo, Public: step.public, AsOf: now.Add(-step.age * time.Second)}))
			found, err := f.PublicProfile(ctx, "aNN/notes")
			if f.Must(err); f.opens(key) != step.opens || (found.Repo == pagedRepo) != step.knowsBadge {
				f.Errorf("after %+v: %+v", step, found)
			}
		}

		key = open()
		f.Exec(`DELETE FROM runs`)
		if f.opens(key) || open() != "" {
			f.Error("a page outlives its run")
		}
		f.Must(f.Forget(ctx, pagedRepo))
		f.Must(f.SetProfile(ctx, gh.Profile{Repo: pagedRepo, Public: true, AsOf: now}))
		f.Expect(`SELECT name FROM profiles`, "")
	})
}

func TestHistoryIsOrderedBoundedAndEndsWithAnOldRun(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx, cause := f.Context(), Cause{"d", pagedRepo}
		pull := f.track(cause, pagedPull, RunOptions{})
		start := func(commit string) Run {
			return f.track(cause, Target{Kind: KindBranch, HeadSHA: commit}, RunOptions{})
		}
		decide := func(run Run) {
			f.Must(f.Decide(ctx, run, Outcome{Report: []byte("{}"), Scores: []Score{{Server: "notes", Value: 50, Grade: "F"}}}))
		}
		expect := func(want string, scores []Score, err error) {
			f.Helper()
			var got strings.Builder
			for _, score := range scores {
				got.WriteString(score.Commit)
			}
			if f.Must(err); got.String() != want {
				f.Errorf("got the scores of %q, want %q", &got, want)
			}
		}
		expectHistory := func(want string, limit int) {
			f.Helper()
			scores, err := f.History(ctx, pull.ID, "notes", limit)
			expect(want, scores, err)
		}
		decide(start("c"))
		decide(start("b"))
		overtaken := start("x")
		decide(start("a"))
		decide(overtaken)
		f.Exec(`DELETE FROM runs WHERE kind = 'branch'`)
		expectHistory("cba", 9)
		expectHistory("ba", 2)
		latest, err := f.LatestScores(ctx, pagedRepo)
		expect("a", latest, err)

		f.Exec(`UPDATE scores SET audit_number = ? WHERE head_sha = 'a'`, keptAudits)
		decide(start("d"))
		expectHistory("bad", 9)
		f.Must(f.Untrack(ctx, cause, pagedPull))
		f.Exec(`UPDATE scores SET recorded_at = recorded_at + 60 WHERE head_sha = 'd'`)
		expectHistory("ba", 9)
	})
}

func TestVisitorsGetAShareOfQuestionsToGitHub(t *testing.T) {
	onBoth(t, func(f fixture) {
		f.Exec(`WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < ?)
			INSERT INTO profiles SELECT id, 1, 'ann', 'notes', TRUE, 0, CASE WHEN id > 3 THEN unixepoch() ELSE 0 END FROM ids`, maxProfileAsks+1)
		var got []bool
		for _, id := range []int64{1, 1, 2, 3} {
			asked, err := f.AskForProfile(f.Context(), gh.Repo{InstallationID: 1, ID: id}, time.Hour)
			f.Must(err)
			got = append(got, asked)
		}
		if !slices.Equal(got, []bool{true, false, true, false}) {
			f.Errorf("got %v", got)
		}
		f.Expect(`SELECT kind FROM river_job`, "profile profile")
	})
}

func TestANewOwnerGetsTheNameButNotTheOldOwnersScores(t *testing.T) {
	onBoth(t, func(f fixture) {
		ctx, branch := f.Context(), Target{Kind: KindBranch, HeadSHA: "a"}
		moved := gh.Repo{InstallationID: 7, ID: pagedRepo.ID, Owner: "bob", Name: "notes"}
		f.Must(f.Decide(ctx, f.track(Cause{"d", pagedRepo}, branch, RunOptions{}), Outcome{Scores: []Score{{Server: "notes", Grade: "F"}}}))
		f.Must(f.SetProfile(ctx, gh.Profile{Repo: pagedRepo, Public: true, AsOf: time.Now()}))
		run := f.track(Cause{"e", moved}, branch, RunOptions{})
		f.Must(f.SetProfile(ctx, gh.Profile{Repo: moved, Public: true, AsOf: time.Now()}))
		latest, err := f.LatestScores(ctx, moved)
		f.Must(err)
		if history, err := f.History(ctx, run.ID, "notes", 9); err != nil || len(history)+len(latest) > 0 {
			f.Errorf("the new owner sees %v and %v, %v", history, latest, err)
		}
		f.Must(f.Forget(ctx, pagedRepo))
		f.Expect(`SELECT owner FROM profiles`, "bob")
	})
}
