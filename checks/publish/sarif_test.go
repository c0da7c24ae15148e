package publish

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/checks"
)

// planOf is the plan for servers that have one security finding each.
func (s *scene) planOf(names ...string) checks.Plan {
	var servers []audit.Server
	for _, name := range names {
		servers = append(servers, audit.Server{Name: name, Outcome: audit.OutcomeAudited, Score: &audit.Score{}, Findings: []audit.Finding{{
			Rule: "tools/title-missing", Category: audit.CategorySecurity, Severity: audit.Error, Message: "Wrong.", Location: &audit.Location{File: "a.ts", Line: 1},
		}}})
	}
	plan, err := checks.NewPlan(checks.Input{Report: audit.NewReport(servers)})
	s.must(err)
	return plan
}

func (s *scene) expectUploads(want ...string) {
	s.Helper()
	var got []string
	for _, a := range s.repo.Analyses() {
		got = append(got, fmt.Sprint(a.Ref, " ", a.Categories()[0], " ", a.Results, " ", a.Status))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.Error(diff)
	}
}

func TestOneServersRefusedFileHoldsBackNoOther(t *testing.T) {
	s := newScene(t)
	s.github.Inject(faketest.Fault{Path: `/sarifs$`, Status: http.StatusRequestEntityTooLarge})
	s.github.SetProcessing(fake.Processing{NotFound: 1, Error: "`@someone`"})
	ids, err := s.publisher.uploadSARIF(t.Context(), s.planOf("a", "@scope/b", "c").SARIF)
	notes := s.publisher.awaitSARIF(t.Context(), ids)
	if refusal(err) != http.StatusRequestEntityTooLarge || len(notes) != 1 || !strings.Contains(notes[0], "`'@someone'`") {
		t.Errorf("%v, with notes %q", err, notes)
	}
	s.expectUploads("refs/pull/1/head mcp-referee/@scope/b 1 failed", "refs/pull/1/head mcp-referee/c 1 failed")
}

// listingAnalyses adds an analysis by a workflow, which the local GitHub cannot run, to its list.
type listingAnalyses struct{ next http.RoundTripper }

func (l listingAnalyses) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	if err == nil && strings.HasSuffix(request.URL.Path, "/analyses") {
		listed, _ := io.ReadAll(response.Body)
		const byWorkflow = `[{"category":"mcp-referee/ci","results_count":1,"analysis_key":".github/workflows/ci.yml:audit"},`
		err, response.Body = response.Body.Close(), io.NopCloser(strings.NewReader(byWorkflow+string(listed[1:])))
	}
	return response, err
}

func TestTheAlertsOfAServerThatIsGoneAreClosedOnce(t *testing.T) {
	s := newScene(t)
	client := github.NewClient(&http.Client{Transport: listingAnalyses{s.publisher.Client.Client().Transport}})
	client.BaseURL = s.publisher.Client.BaseURL
	s.publisher.Client, s.publisher.Ref = client, "refs/heads/change"
	_, err := s.publisher.uploadSARIF(t.Context(), s.planOf("kept", "old").SARIF)
	s.must(err)
	before := []string{"refs/heads/change mcp-referee/kept 1 complete", "refs/heads/change mcp-referee/old 1 complete"}

	failed := s.planOf("kept")
	failed.Standing.Complete = false
	s.must(s.publisher.closeFormerAlerts(t.Context(), failed))
	s.expectUploads(before...)
	for range 2 {
		s.must(s.publisher.closeFormerAlerts(t.Context(), s.planOf("kept", "new")))
	}
	s.expectUploads(append(before, "refs/heads/change mcp-referee/old 0 complete")...)
}

func TestTheCompletionIsToldBeforeCodeScanningIsAwaited(t *testing.T) {
	s := newScene(t)
	var status string
	var requests int
	_, err := s.publisher.Publish(t.Context(), s.checkID, s.plan, func() { status, requests = s.check().Status, len(s.github.Requests()) })
	s.must(err)
	all := s.github.Requests()
	firstLook := slices.IndexFunc(all, func(r fake.Request) bool { return strings.Contains(r.Path, "/sarifs/") })
	if status != "completed" || firstLook != requests {
		t.Errorf("told with the check %q after %d requests; the first look at the upload was request %d", status, requests, firstLook)
	}
}

func TestCodeScanningsCheckHasANameOfItsOwn(t *testing.T) {
	s := newScene(t)
	s.plan = s.planOf("a", "b")
	s.must(s.publish())
	theirs := s.repo.ScanningChecks(s.pull.HeadSHA())
	if len(theirs) != 1 || strings.EqualFold(theirs[0].Name, s.check().Name) {
		t.Errorf("beside the App's %q, code scanning made %+v", s.check().Name, theirs)
	}
}

func TestAlertsUnderAnotherNameOfTheToolAreClosedOnceTheyAreReplaced(t *testing.T) {
	s := newScene(t)
	s.publisher.Ref = "refs/heads/change"
	plan := s.planOf("a")
	_, err := s.publisher.upload(t.Context(), strings.Replace(plan.SARIF[0], report.SARIFTool, "MCP Referee", 1))
	s.must(err)
	for _, processing := range []fake.Processing{{Error: "out of order"}, {}, {}} {
		s.github.SetProcessing(processing)
		_, err = s.publisher.Baseline(t.Context(), plan)
		s.must(err)
	}
	const a = "refs/heads/change mcp-referee/a "
	s.expectUploads(a+"1 complete", a+"1 failed", a+"1 complete", a+"0 complete", a+"1 complete")
	if closing := string(s.repo.Analyses()[3].SARIF); !strings.Contains(closing, `"name": "MCP Referee"`) {
		t.Errorf("the empty upload is for another tool: %s", closing)
	}
}
