package publish

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/checks"
)

// push commits a.ts with these lines changed, each to the word and its number.
func (s *scene) push(word string, changed ...int) {
	s.Helper()
	lines := slices.Repeat([]string{"line\n"}, 30)
	for _, n := range changed {
		lines[n-1] = fmt.Sprintln(word, n)
	}
	s.commit("change", strings.Join(lines, ""))
	s.follow()
}

// follow opens a check on the pull request's new head.
func (s *scene) follow() {
	s.Helper()
	var err error
	s.publisher.Commit = s.pull.HeadSHA()
	s.checkID, err = s.publisher.OpenCheck(s.Context(), "run")
	s.must(err)
}

func onLine(line int, fingerprints ...string) checks.Suggestion {
	return checks.Suggestion{Path: "a.ts", StartLine: line, Line: line, Fingerprints: fingerprints, Server: "5e", Body: "Why.\n\n```suggestion\nnew\n```\n"}
}

func stand(fingerprints ...string) checks.Standing {
	return checks.Standing{Findings: fingerprints, Servers: []string{"5e"}}
}

// review publishes a review alone, and compares the comments that are left, such as "01 02, outdated".
func (s *scene) review(standing checks.Standing, suggestions []checks.Suggestion, want ...string) {
	s.Helper()
	s.must(s.publisher.review(s.Context(), checks.Plan{Standing: standing, Suggestions: suggestions}))
	var got []string
	for _, c := range s.pull.ReviewComments() {
		said, _, _ := strings.Cut(c.Body, "\n")
		if marker := fixesMarker.FindStringSubmatch(c.Body); marker != nil {
			said = marker[1]
		}
		if c.Outdated && c.InReplyTo == 0 {
			said += ", outdated"
		}
		got = append(got, said)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.Fatal(diff)
	}
}

func (s *scene) reply(to int) {
	s.Helper()
	_, err := s.pull.Reply(s.pull.ReviewComments()[to].ID, "contributor", "Reply")
	s.must(err)
}

func TestAFixedSuggestionGoesUnlessSomeoneReplied(t *testing.T) {
	s := newScene(t)
	_, err := s.pull.AddReviewComment("contributor", "a.ts", 1, markFixes([]string{"01"}, "5e")+"Forged")
	s.must(err)
	all := []checks.Suggestion{onLine(1, "01"), onLine(2, "02", "03"), onLine(3, "04")}
	s.review(stand("01", "02", "03", "04"), all, "01", "01", "02 03", "04")
	s.reply(3)

	failed, otherServer := checks.Standing{}, checks.Standing{Servers: []string{"07"}}
	s.review(failed, nil, "01", "01", "02 03", "04", "Reply")
	s.review(otherServer, nil, "01", "01", "02 03", "04", "Reply")
	s.review(stand("03"), nil, "01", "02 03", "04", "Reply")
	s.review(stand(), nil, "01", "04", "Reply")
	s.review(stand("01", "02", "03", "04"), all, "01", "04", "Reply", "01", "02 03")
}

func TestAFindingHasOneSuggestionThatCanBeApplied(t *testing.T) {
	s := newScene(t)
	standing, all := stand("01", "02", "03"), []checks.Suggestion{onLine(1, "01"), onLine(2, "02"), onLine(3, "03")}
	s.review(standing, all, "01", "02", "03")
	s.reply(1)

	_, err := s.repo.Commit(t.Context(), "main", "Elsewhere", map[string]fake.File{"b.ts": fake.Text("b\n")})
	s.must(err)
	_, err = s.pull.Rebase(t.Context(), "contributor")
	s.must(err)
	s.follow()
	s.review(standing, all, "01", "02", "03", "Reply")

	s.push("again", 1, 2)
	s.review(standing, nil, "01, outdated", "02, outdated", "03", "Reply")
	for range 2 {
		s.review(standing, all, "_A newer suggestion replaces this one._, outdated", "03", "Reply", "01", "02")
	}
	if body := s.pull.ReviewComments()[0].Body; !strings.HasSuffix(body, "Why.\n\n```text\nnew\n```\n") {
		t.Error(body)
	}
}

func TestASuggestionThatGrowsReplacesTheOldOnes(t *testing.T) {
	s := newScene(t)
	s.review(stand("01", "02"), []checks.Suggestion{onLine(1, "01", "02")}, "01 02")
	s.review(stand("01", "02", "03"), []checks.Suggestion{onLine(2, "02"), onLine(1, "01", "03")}, "01 03", "02")
}

func TestWhatWasPostedTwiceIsMendedOnTheNextRun(t *testing.T) {
	s := newScene(t)
	one := []checks.Suggestion{onLine(1, "01")}
	for range 2 {
		s.must(s.publisher.postReview(t.Context(), s.plan, one))
		_, _, err := s.publisher.Client.Issues.CreateComment(t.Context(), s.repo.Owner, s.repo.Name,
			s.pull.Number, &github.IssueComment{Body: new(summaryMarker + "Old")})
		s.must(err)
	}
	s.review(stand("01"), one, "01")
	s.must(s.publisher.comment(t.Context(), s.plan))
	if comments := s.pull.Comments(); len(comments) != 1 || comments[0].Body != summaryMarker+s.plan.Comment {
		t.Errorf("comments %+v", comments)
	}
}

// planFor makes the plan for a new finding on each range of lines, with its edit.
func (s *scene) planFor(message string, ranges ...[2]int) {
	s.Helper()
	diff, err := s.publisher.Diff(s.Context())
	s.must(err)
	server := audit.Server{Name: "s", Outcome: audit.OutcomeAudited, Score: &audit.Score{}, Blockers: []string{"No."}}
	in := checks.Input{Diff: diff, Patch: func(edits []audit.Edit) (patch string, _ error) {
		for _, edit := range edits {
			patch = fmt.Sprintf("%spatch for %d-%d\n", patch, edit.StartLine, edit.EndLine)
		}
		return patch, nil
	}}
	for _, lines := range ranges {
		finding := audit.Finding{
			Rule: fmt.Sprint("rule/", lines[0]), Severity: audit.Error, Status: audit.StatusNew, Name: fmt.Sprint(lines), Message: message,
			Location: &audit.Location{File: "a.ts", Line: lines[0]},
		}
		server.Findings = append(server.Findings, finding)
		in.Edits = append(in.Edits, audit.Edit{File: "a.ts", StartLine: lines[0], EndLine: lines[1], New: "new\n", Fixes: []string{finding.Fingerprint("s")}})
	}
	in.Report = audit.NewReport([]audit.Server{server})
	s.plan, err = checks.NewPlan(in)
	s.must(err)
}

func TestScenario1SuggestionsOutsideOrAcrossHunks(t *testing.T) {
	s := newScene(t)
	s.push("changed", 10)
	s.planFor("Wrong.", [2]int{7, 7}, [2]int{13, 13}, [2]int{14, 14})
	s.must(s.publish())
	if s.expect(3, 1, 1, 2); !strings.Contains(s.check().Summary, "```diff\npatch for 14-14\n```") {
		t.Error(s.check().Summary)
	}

	s.push("changed", 10, 18) // The hunks are lines 7 to 13 and 15 to 21.
	s.planFor("Wrong.", [2]int{13, 15}, [2]int{17, 19})
	s.must(s.publish())
	if s.expect(2, 1, 2, 1); !strings.Contains(s.check().Summary, "```diff\npatch for 13-15\n```") || len(s.github.Refusals()) > 0 {
		t.Error(s.check().Summary, s.github.Refusals())
	}

	s.github.Inject(faketest.Fault{Method: http.MethodPost, Path: `/reviews$`, Status: http.StatusUnprocessableEntity, Times: -1})
	s.follow()
	s.planFor("Wrong.", [2]int{10, 10})
	s.must(s.publish())
	if check := s.repo.CheckRuns(s.publisher.Commit)[1]; check.Conclusion != "failure" ||
		!strings.Contains(check.Summary, "GitHub refused the suggested changes") ||
		!strings.Contains(check.Text, "patch for 10-10") {
		t.Errorf("%+v", check)
	}
}

func TestScenario3TheSummaryIsLimitedInBytes(t *testing.T) {
	s := newScene(t)
	var ranges [][2]int
	for line := 1; line <= 120; line++ {
		ranges = append(ranges, [2]int{line, line})
	}
	s.planFor(strings.Repeat("語", 30_000/120), ranges...)
	s.repo.SetCodeScanning(false)
	s.github.Inject(faketest.Fault{Method: http.MethodPatch, Path: `/check-runs/`, Status: http.StatusBadGateway, AfterEffect: true})
	if s.publish() == nil {
		t.Fatal("the fault was swallowed")
	}
	s.must(s.publish())

	// The local GitHub refuses a summary over 65,535 bytes, text that is not UTF-8, and over 50 annotations a call.
	s.expect(120, 1, 1, 4)
	for i, annotation := range s.check().Annotations {
		if annotation.StartLine != i+1 {
			t.Fatalf("annotation %d is on line %d", i+1, annotation.StartLine)
		}
	}
	if summary := s.check().Summary; len(summary) < 30_000 || !strings.Contains(summary, "…and 70 more") ||
		!strings.Contains(summary, "Code scanning is not enabled") {
		t.Errorf("a summary of %d bytes ends in %s", len(summary), summary[max(0, len(summary)-500):])
	}
}
