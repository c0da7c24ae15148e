package app

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
	"github.com/mcp-referee/mcp-referee/audit/config"
)

var unrelated = files{"README.md": fake.Text("Words.\n")}

func TestAPullRequestGetsItsCheckCommentReviewAndSARIF(t *testing.T) {
	s := newScene(t)
	check := s.propose(sample(t, "head"))
	s.expect(check, "failure", "-29.17", "1 new error", "What blocks", "Fixed: 1 warning", "Already on the base", "built and listed again")

	var annotations []string
	for _, a := range check.Annotations {
		annotations = append(annotations, fmt.Sprintf("%s:%d %s %s", a.Path, a.StartLine, a.Level, a.Title))
	}
	if diff := cmp.Diff([]string{
		"src/tools.ts:30 failure tools/destructive-without-hint",
		"src/tools.ts:36 warning tools/parameter-description-missing",
	}, annotations); diff != "" {
		t.Error(diff)
	}
	if analyses := s.repo.Analyses(); len(analyses) != 1 || analyses[0].Status != "complete" || analyses[0].Results != 1 {
		t.Errorf("analyses %+v", analyses)
	}

	// Nothing is said twice, whatever makes the App look again.
	if again, err := s.github.Redeliver(t.Context(), s.github.Deliveries()[0]); err != nil || again.Status != http.StatusAccepted {
		t.Errorf("a redelivery got %+v, %v", again, err)
	}
	s.must(s.pull.Rerun(t.Context()))
	s.expect(s.wait(2), "failure")
	s.must(s.pull.RerunAll(t.Context()))
	s.expect(s.wait(3), "failure")
	first := s.pull.HeadSHA()
	s.commit("change", unrelated)
	s.expect(s.wait(1), "failure")
	comments := s.pull.Comments()
	if len(s.repo.CheckRuns(first)) != 3 || len(comments) != 1 || len(s.pull.Reviews()) != 1 || len(s.pull.ReviewComments()) != 2 {
		t.Fatalf("%d checks, comments %+v, reviews %+v", len(s.repo.CheckRuns(first)), comments, s.pull.Reviews())
	}
	if !strings.Contains(comments[0].Body, s.pull.HeadSHA()[:7]) {
		t.Errorf("the comment is not about the last push:\n%s", comments[0].Body)
	}
	if refusals := faketest.Mistakes(s.github); len(refusals) > 0 {
		t.Errorf("GitHub refused %+v", refusals)
	}
}

func TestOnlyFixesThatHoldAreSuggested(t *testing.T) {
	s := newScene(t)
	s.github.Inject(faketest.Fault{Method: http.MethodPost, Path: `/sarifs$`, Status: http.StatusForbidden, Times: -1})
	refusesHints := servers(`name: notes, install: "", build: "! grep -q 'destructiveHint.: true' src/tools.ts", start: sh recorded/replay.sh`)
	s.expect(s.propose(sample(t, "head"), refusesHints), "failure",
		"Mark tool `delete_note` as destructive. It is withheld because with it the server fails at the build stage.", "so no SARIF was uploaded")
	suggestions, reviews := s.pull.ReviewComments(), s.pull.Reviews()
	if len(suggestions) != 1 || !strings.Contains(suggestions[0].Body, "It is a draft") ||
		!strings.Contains(reviews[0].Body, "The fixes for 1 finding were applied") {
		t.Errorf("suggestions %+v in %+v", suggestions, reviews)
	}
}

func TestGitGetsOnlyATokenThatReadsThisRepository(t *testing.T) {
	s := newScene(t)
	s.expect(s.propose(unrelated), "success", "unchanged", "nothing new")
	if comments := s.pull.Comments(); len(comments) > 0 {
		t.Errorf("there was nothing to say, but: %+v", comments)
	}

	readOnly, fetches := fake.Permissions{Contents: fake.Read, Metadata: fake.Read}, 0
	for _, request := range s.github.Requests() {
		if strings.Contains(request.Path, ".git/") {
			if fetches++; request.Permissions != readOnly {
				t.Errorf("git used %+v", request)
			}
		}
	}
	database, err := os.ReadFile(filepath.Join(s.config.DataDir, "referee.db-wal"))
	s.must(err)
	for _, token := range s.github.Tokens() {
		readsDefaults := token.RepositoryIDs == nil && token.Permissions != readOnly
		if !readsDefaults && !slices.Equal(token.RepositoryIDs, []int64{s.repo.ID}) ||
			token.Revoked != (token.Permissions == readOnly) || strings.Contains(string(database), token.Value) {
			t.Errorf("token for %v with %+v, revoked: %v", token.RepositoryIDs, token.Permissions, token.Revoked)
		}
	}
	if left, err := os.ReadDir(filepath.Join(s.config.DataDir, "checkouts")); fetches == 0 || len(left) > 0 || err != nil {
		t.Errorf("%d fetches left %v, %v", fetches, left, err)
	}
}

func TestABranchIsComparedWithItsMergeBase(t *testing.T) {
	s := newScene(t)
	s.commit("change", unrelated)
	s.commit("main", sample(t, "head"))
	s.expect(s.propose(), "success", "unchanged", "nothing new")
}

func TestAnOldMergeBaseDoesNotHideWhatAChangeToServersDrops(t *testing.T) {
	s := newScene(t)
	s.commit("change", files{config.Path: fake.Text(`servers: [{name: notes, install: "", build: "", start: sh ./recorded/replay.sh}]`)})
	s.commit("main", sample(t, "head"))
	s.expect(s.propose(), "failure", "compared with the tip", "1 tool went with it, such as `delete_note`")
}

func TestWhatCannotBeAuditedBlocksAndSaysWhy(t *testing.T) {
	recipe := func(keys string) files {
		return files{config.Path: fake.Text(`servers: [{name: notes, install: "", start: sh recorded/replay.sh, ` + keys + `}]`)}
	}
	for name, test := range map[string]struct {
		change  files
		phrases []string
	}{
		"a failed build": {recipe(`build: "echo no such module; exit 2"`),
			[]string{"build stage", "exit status 2", "```text\nno such module\n```", "alters how server `notes`"}},
		"a failed install": {files{config.Path: fake.Text(`servers: [{install: "false", start: x}]`)},
			[]string{"the install failed", "It printed nothing."}},
		"a build that removes its folder": {files{config.Path: fake.Text(`servers: [{path: recorded, build: "mv ../recorded ../x", start: sh replay.sh}]`)},
			[]string{"start stage", "recorded"}},
		"a missing folder": {recipe(`path: gone`), []string{"`gone`, is not a folder"}},
		"a removed server": {files{config.Path: {Delete: true}, "package.json": {Delete: true}}, []string{"a server was removed"}},
		"a linked config":  {files{config.Path: {SymlinkTo: "../package.json"}}, []string{"is a symlink"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.expect(s.propose(test.change), "failure", test.phrases...)
			if analyses := s.repo.Analyses(); len(analyses) > 0 {
				t.Errorf("an upload would close the alerts: %+v", analyses)
			}
		})
	}
}

func TestABrokenConfigIsAnnotatedOnItsLine(t *testing.T) {
	s := newScene(t)
	check := s.propose(s.withPolicy("rulez: {}"))
	s.expect(check, "failure", "Did you mean `rules`?")
	if len(check.Annotations) != 1 || check.Annotations[0].Path != config.Path || check.Annotations[0].StartLine != 8 {
		t.Errorf("annotations %+v", check.Annotations)
	}
}

func TestWithoutAnAuditedBaseEveryFindingIsNew(t *testing.T) {
	s := newScene(t)
	s.commit("main", files{"recorded/replay.sh": fake.Text("exit 1\n")})
	check := s.propose(sample(t, "base"))
	s.expect(check, "success", "The base could not be audited", "2 warnings")
}

func TestARepositoryWithoutAServerIsSkipped(t *testing.T) {
	s := newScene(t)
	s.commit("main", files{config.Path: {Delete: true}, "package.json": {Delete: true}})
	s.expect(s.propose(unrelated), "skipped", "No MCP server found")
	if comments := s.pull.Comments(); len(comments) > 0 {
		t.Errorf("comments %+v", comments)
	}
}

func TestAFaultOfOursEndsInAFailedCheck(t *testing.T) {
	s := newScene(t)
	s.github.Inject(faketest.Fault{Path: `/compare/`, Status: http.StatusNotFound, Times: -1})
	check := s.propose(unrelated)
	s.expect(check, "failure", "a fault in MCP Referee", "while fetching the commits", check.ExternalID)
}

func TestACheckWhoseAnswerWasLostIsFoundAgain(t *testing.T) {
	s := newScene(t)
	s.github.Inject(faketest.Fault{Method: http.MethodPost, Path: `/check-runs$`, Status: http.StatusBadGateway, AfterEffect: true})
	s.github.Inject(faketest.Fault{Path: `/info/refs$`, Status: http.StatusNotFound})
	s.expect(s.propose(unrelated), "success")
	if runs := s.repo.CheckRuns(s.pull.HeadSHA()); len(runs) != 1 {
		t.Errorf("check runs %+v", runs)
	}
}

func TestAStoppedAppResumesItsRuns(t *testing.T) {
	s := newScene(t)
	brake := s.newBrake()
	brake.apply()
	s.commit("change", unrelated)
	s.open()
	brake.awaitBuild()
	s.must(s.app.Close())
	if runs := s.repo.CheckRuns(s.pull.HeadSHA()); len(runs) != 1 || runs[0].Status != "in_progress" {
		t.Fatalf("check runs %+v", runs)
	}

	brake.release()
	s.start()
	s.expect(s.wait(1), "success")
}
