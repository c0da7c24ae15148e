package fake_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

func outputWith(annotations int) *github.CheckRunOutput {
	annotation := &github.CheckRunAnnotation{
		Path: new(source), StartLine: new(3), EndLine: new(3),
		AnnotationLevel: new("warning"), Title: new("title"), Message: new("message"),
	}
	return &github.CheckRunOutput{
		Title: new("title"), Summary: new("summary"), Annotations: slices.Repeat([]*github.CheckRunAnnotation{annotation}, annotations),
	}
}

func (w *world) createRun(t *testing.T, checkName, status string) int64 {
	t.Helper()
	options := github.CreateCheckRunOptions{Name: checkName, HeadSHA: w.mainSHA, Status: &status}
	if status == "completed" {
		options.Conclusion = new("success")
	}
	return got(w.client.Checks.CreateCheckRun(t.Context(), owner, name, options)).GetID()
}

func with(base, change object) object {
	merged := maps.Clone(base)
	maps.Copy(merged, change)
	return merged
}

func TestCheckRunLimits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	runPath := fmt.Sprintf("%s/check-runs/%d", repoPath, w.createRun(t, "Audit", "queued"))
	output := func(change object) object {
		return object{"output": with(object{"title": "t", "summary": "s"}, change)}
	}
	annotation := func(change object) object {
		base := object{"path": "untouched.ts", "start_line": 1, "end_line": 1, "annotation_level": "notice", "message": "m"}
		return output(object{"annotations": []object{with(base, change)}})
	}
	actions := func(n int, change object) object {
		base := object{"label": wide(20), "identifier": wide(20), "description": wide(40)}
		return object{"actions": slices.Repeat([]object{with(base, change)}, n)}
	}

	for _, tc := range []struct {
		name    string
		body    object
		refusal string
	}{
		{"longest name", object{"name": wide(255)}, ""},
		{"name too long", object{"name": wide(256)}, "name exceeds"},
		{"empty name", object{"name": ""}, "name can't be blank"},
		{"longest external id", object{"external_id": wide(255)}, ""},
		{"external id too long", object{"external_id": wide(256)}, "external_id exceeds"},
		{"details URL", object{"details_url": "https://example.com/runs/1"}, ""},
		{"relative details URL", object{"details_url": "/runs/1"}, "http or https"},
		{"in progress", object{"status": "in_progress"}, ""},
		{"status of Actions", object{"status": "waiting"}, "not a member"},
		{"completed", object{"status": "completed", "conclusion": "timed_out"}, ""},
		{"completed without conclusion", object{"status": "completed"}, `"conclusion" wasn't supplied`},
		{"end time without conclusion", object{"completed_at": "2026-01-02T03:04:05Z"}, `"conclusion" wasn't supplied`},
		{"stale", object{"conclusion": "stale"}, "not a member"},
		{"no title", output(object{"title": nil}), `"title" wasn't supplied`},
		{"no summary", output(object{"summary": nil}), `"summary" wasn't supplied`},
		{"longest output", output(object{"title": wide(255), "summary": wide(65535), "text": wide(65535)}), ""},
		{"title too long", output(object{"title": wide(256)}), "title exceeds"},
		{"summary too long", output(object{"summary": wide(65536)}), "summary exceeds a maximum bytesize of 65535"},
		{"text too long", output(object{"text": wide(65536)}), "text exceeds"},
		{"50 annotations", object{"output": outputWith(50)}, ""},
		{"51 annotations", object{"output": outputWith(51)}, "No more than 50 items are allowed; 51 were supplied."},
		{"longest annotation", annotation(object{"title": wide(255), "message": wide(64000)}), ""},
		{"annotation title too long", annotation(object{"title": wide(256)}), "title is over"},
		{"message too long", annotation(object{"message": wide(64001)}), "is over"},
		{"empty message", annotation(object{"message": ""}), "message is empty"},
		{"no path", annotation(object{"path": ""}), "path"},
		{"absolute path", annotation(object{"path": "/src/index.ts"}), "path"},
		{"level error", annotation(object{"annotation_level": "error"}), "annotation_level"},
		{"several lines", annotation(object{"end_line": 2}), ""},
		{"line 0", annotation(object{"start_line": 0}), "lines 0 to 1"},
		{"reversed lines", annotation(object{"start_line": 2}), "lines 2 to 1"},
		{"columns, which are not implemented", annotation(object{"start_column": 1}), `unknown field "start_column"`},
		{"3 longest actions", actions(3, nil), ""},
		{"4 actions", actions(4, nil), "No more than 3"},
		{"label too long", actions(1, object{"label": wide(21)}), "label exceeds"},
		{"identifier too long", actions(1, object{"identifier": wide(21)}), "identifier exceeds"},
		{"description too long", actions(1, object{"description": wide(41)}), "description exceeds"},
		{"no description", actions(1, object{"description": nil}), `"description" wasn't supplied`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			created, updated := 201, 200
			if tc.refusal != "" {
				created, updated = 422, 422
			}
			before := w.repo.CheckRuns(w.mainSHA)
			w.send(t, "POST", repoPath+"/check-runs", with(object{"name": "Audit", "head_sha": w.mainSHA}, tc.body))
			w.wantLast(t, created, tc.refusal)
			w.send(t, "PATCH", runPath, tc.body)
			w.wantLast(t, updated, tc.refusal)
			if tc.refusal != "" {
				equal(t, "runs after a refusal", w.repo.CheckRuns(w.mainSHA), before)
			}
		})
	}

	contains(t, w.send(t, "PATCH", runPath, annotation(object{"start_line": 0})).body,
		`"errors":[{"resource":"CheckRun","code":"invalid","field":"annotations"}]`)
}

func TestCheckRunNeedsANameAndACommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, tc := range []struct {
		body    object
		refusal string
	}{
		{object{"head_sha": w.mainSHA}, `"name" wasn't supplied`},
		{object{"name": "Audit"}, `"head_sha" wasn't supplied`},
		{object{"name": "Audit", "head_sha": strings.Repeat("a", 40)}, "No commit found"},
		{object{"name": "Audit", "head_sha": "main"}, "No commit found"},
	} {
		w.send(t, "POST", repoPath+"/check-runs", tc.body)
		w.wantLast(t, 422, tc.refusal)
	}
}

func TestCheckRunUpdates(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	id := w.createRun(t, "Audit", "in_progress")
	update := func(options github.UpdateCheckRunOptions) {
		options.Name = "Audit"
		got(w.client.Checks.UpdateCheckRun(ctx, owner, name, id, options))
	}
	update(github.UpdateCheckRunOptions{Output: outputWith(1), ExternalID: new("7")})
	update(github.UpdateCheckRunOptions{Output: outputWith(1), Conclusion: new("failure")})
	update(github.UpdateCheckRunOptions{Status: new("in_progress")})

	annotation := fake.Annotation{Path: source, StartLine: 3, EndLine: 3, Level: "warning", Title: "title", Message: "message"}
	want := []fake.CheckRun{{
		ID: id, Name: "Audit", HeadSHA: w.mainSHA, ExternalID: "7", Status: "completed", Conclusion: "failure",
		Title: "title", Summary: "summary", Annotations: []fake.Annotation{annotation, annotation},
	}}
	w.repo.CheckRuns(w.mainSHA)[0].Annotations[0].Message = "changed in a copy"
	equal(t, "runs", w.repo.CheckRuns(w.mainSHA), want)
	equal(t, "annotations_count", got(w.client.Checks.GetCheckRun(ctx, owner, name, id)).GetOutput().GetAnnotationsCount(), 2)

	foreign := fmt.Sprintf("%s/check-runs/%d", repoPath, w.repo.AddOtherCheck(w.mainSHA, "Audit"))
	equal(t, "reading another App's", w.send(t, "GET", foreign, nil).status, 200)
	equal(t, "changing another App's", w.send(t, "PATCH", foreign, object{"conclusion": "failure"}).status, 403)
	equal(t, "own runs", w.repo.CheckRuns(w.mainSHA), want)
}

func TestListCheckRuns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	first, lint := w.createRun(t, "Audit", "completed"), w.createRun(t, "Lint", "queued")
	second, foreign := w.createRun(t, "Audit", "in_progress"), w.repo.AddOtherCheck(w.mainSHA, "Audit")
	w.repo.AddOtherCheck(w.commit(t, "feature", "a.txt", "a"), "Audit")

	type options = github.ListCheckRunsOptions
	for label, tc := range map[string]struct {
		options options
		want    []int64
	}{
		"latest":  {options{}, []int64{foreign, second, lint}},
		"all":     {options{Filter: new("all")}, []int64{foreign, second, lint, first}},
		"by name": {options{CheckName: new("Lint")}, []int64{lint}},
	} {
		list := got(w.client.Checks.ListCheckRunsForRef(t.Context(), owner, name, w.mainSHA, &tc.options))
		equal(t, label, each(list.CheckRuns, (*github.CheckRun).GetID), tc.want)
		equal(t, label+" total", list.GetTotal(), len(tc.want))
	}
	equal(t, "unknown ref", w.send(t, "GET", repoPath+"/commits/nowhere/check-runs", nil).status, 422)
	equal(t, "unknown filter", w.send(t, "GET", repoPath+"/commits/main/check-runs?filter=newest", nil).status, 422)
}

func TestWaitCheck(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	waited := make(chan fake.CheckRun, 1)
	go func() {
		run, _ := w.repo.WaitCheck(t.Context(), w.mainSHA, 2)
		waited <- run
	}()
	w.createRun(t, "Audit", "completed")
	second := w.createRun(t, "Audit", "in_progress")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := w.repo.WaitCheck(cancelled, w.mainSHA, 2)
	wantError(t, err, "still in_progress")
	equal(t, "wraps the cause", errors.Is(err, context.Canceled), true)

	w.send(t, "PATCH", fmt.Sprintf("%s/check-runs/%d", repoPath, second), object{"conclusion": "neutral"})
	equal(t, "conclusion", (<-waited).Conclusion, "neutral")

	_, err = w.repo.WaitCheck(t.Context(), w.mainSHA, 0)
	wantError(t, err, "counted from 1")
	check(t, w.Close())
	_, err = w.repo.WaitCheck(t.Context(), w.mainSHA, 3)
	wantError(t, err, "server is closed")
}
