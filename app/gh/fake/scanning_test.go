package fake_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

const (
	sarifsPath    = repoPath + "/code-scanning/sarifs"
	validRegion   = `"region":{"startLine":10,"startColumn":2,"endLine":10,"endColumn":5}`
	validLocation = `{"physicalLocation":{"artifactLocation":{"uri":"src/index.ts"},` + validRegion + `}}`
	validResult   = `{"ruleId":"r","level":"error","message":{"text":"found"},"locations":[` + validLocation + `],` +
		`"partialFingerprints":{"primaryLocationLineHash":"a:1"}}`
	validRule = `{"id":"r","name":"R","shortDescription":{"text":"short"},"fullDescription":{"text":"full"},"help":{"text":"help"},` +
		`"properties":{"tags":["security"],"precision":"high","security-severity":"8.0"}}`
	validRun   = `{"tool":{"driver":{"name":"referee","rules":[` + validRule + `]}},"automationDetails":{"id":"notes/"},"results":[` + validResult + `]}`
	validSARIF = `{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[` + validRun + `]}`
)

func pack(sarif string) string {
	var gzipped bytes.Buffer
	zip := gzip.NewWriter(&gzipped)
	must(zip.Write([]byte(sarif)))
	must(0, zip.Close())
	return base64.StdEncoding.EncodeToString(gzipped.Bytes())
}

func TestUploadRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pull := w.openPull(t, 10)
	older, head := pull.HeadSHA(), w.commit(t, "feature", "more.txt", "more\n")
	for _, tc := range []struct {
		name    string
		change  object
		status  int
		message string
	}{
		{"pull request head", nil, 202, ""},
		{"older commit of the ref", object{"commit_sha": older}, 202, ""},
		{"branch", object{"ref": "refs/heads/main", "commit_sha": w.mainSHA}, 202, ""},
		{"unknown key", object{"category": "notes"}, 422, `unknown field "category"`},
		{"bare branch name", object{"ref": "feature"}, 422, "does not match"},
		{"short SHA", object{"commit_sha": head[:39]}, 422, "40 or 64"},
		{"unknown commit", object{"commit_sha": strings.Repeat("a", 40)}, 404, "commit not found"},
		{"missing ref", object{"ref": "refs/pull/2/head"}, 404, "not found in this repository"},
		{"merge ref with the head", object{"ref": "refs/pull/1/merge"}, 422, "not a merge commit"},
		{"commit of another ref", object{"ref": "refs/heads/main"}, 422, "not part of ref"},
		{"no SARIF", object{"sarif": ""}, 422, `"sarif" wasn't supplied`},
		{"not base64", object{"sarif": validSARIF}, 400, "Could not decode"},
		{"not gzipped", object{"sarif": base64.StdEncoding.EncodeToString([]byte(validSARIF))}, 400, "Could not decode"},
		{"not JSON", object{"sarif": pack("{")}, 400, "not JSON"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			body := object{"commit_sha": head, "ref": "refs/pull/1/head", "sarif": pack(validSARIF)}
			maps.Copy(body, tc.change)
			w.send(t, "POST", sarifsPath, body)
			w.wantLast(t, tc.status, tc.message)
		})
	}
	equal(t, "analyses", len(w.repo.Analyses()), 3)

	for enabled, status := range map[bool]int{false: http.StatusForbidden, true: http.StatusAccepted} {
		w.repo.SetCodeScanning(enabled)
		body := object{"commit_sha": head, "ref": "refs/pull/1/head", "sarif": pack(validSARIF)}
		equal(t, "status", w.send(t, "POST", sarifsPath, body).status, status)
	}
}

func TestUploadIsPendingAtFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	upload := func(sarif string) string {
		return got(w.client.CodeScanning.UploadSarif(t.Context(), owner, name, &github.SarifAnalysis{
			CommitSHA: &w.mainSHA, Ref: new("refs/heads/main"), Sarif: new(pack(sarif)),
		})).GetID()
	}
	poll := func(id string) string {
		return got(w.client.CodeScanning.GetSARIF(t.Context(), owner, name, id)).GetProcessingStatus()
	}
	good, bad := upload(validSARIF), upload(strings.Replace(validSARIF, validLocation, "", 1))
	equal(t, "polls", []string{poll(good), poll(good), poll(bad), poll(bad)}, []string{"pending", "complete", "pending", "failed"})
	contains(t, w.send(t, "GET", sarifsPath+"/"+bad, nil).body, `"errors":["locationFromSarifResult: expected at least one location"]`)
	equal(t, "unknown upload", w.send(t, "GET", sarifsPath+"/none", nil).status, 404)
	equal(t, "analysis", w.repo.Analyses()[0],
		fake.Analysis{Ref: "refs/heads/main", CommitSHA: w.mainSHA, Status: "complete", SARIF: []byte(validSARIF), Results: 1})
}

func TestSARIFRules(t *testing.T) {
	t.Parallel()
	repeat := func(item string, n int) string { return strings.Join(slices.Repeat([]string{item}, n), ",") }
	quoted := func(text string) string { return string(must(json.Marshal(text))) }
	runs := func(ids ...string) string {
		return strings.Join(each(ids, func(id string) string { return strings.Replace(validRun, "notes/", id, 1) }), ",")
	}
	categories := strings.SplitAfter("a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p/q/r/s/t/u/", "/")
	for _, tc := range []struct{ name, old, new, problem string }{
		{"no results", validResult, "", ""},
		{"null results", "[" + validResult + "]", "null", "results must be an array"},
		{"null rules", "[" + validRule + "]", "null", "rules must be an array"},
		{"no schema", "$schema", "schema", "$schema is required"},
		{"other version", `"2.1.0"`, `"2.0.0"`, "version must be"},
		{"no runs", validRun, "", "runs must not be empty"},
		{"20 runs", validRun, runs(categories[:20]...), ""},
		{"21 runs", validRun, runs(categories[:21]...), "more runs than allowed"},
		{"one category twice", validRun, runs("a/1", "a/2"), "multiple runs with the same category"},
		{"ids without a slash", validRun, runs("a", "b"), "multiple runs with the same category"},
		{"no tool name", `"referee"`, `""`, "tool.driver.name"},
		{"25001 results", validResult, repeat("{}", 25001), "results per run"},
		{"25001 rules", validRule, repeat("{}", 25001), "rules per run"},
		{"no help", `{"text":"help"}`, "{}", "help.text"},
		{"longest description", `"full"`, quoted(wide(1024)), ""},
		{"description too long", `"full"`, quoted(wide(1025)), "description"},
		{"longest name", `"R"`, quoted(wide(255)), ""},
		{"name too long", `"R"`, quoted(wide(256)), "name"},
		{"20 tags", `["security"]`, "[" + repeat(`"t"`, 20) + "]", ""},
		{"21 tags", `["security"]`, "[" + repeat(`"t"`, 21) + "]", "tags per rule"},
		{"severity as a number", `"8.0"`, "8.0", "security-severity"},
		{"severity as a word", `"8.0"`, `"high"`, "not a number"},
		{"unknown level", `"error"`, `"info"`, "level must be"},
		{"no message", `"found"`, `""`, "message.text"},
		{"other fingerprint", "primaryLocationLineHash", "identity", "primaryLocationLineHash"},
		{"1000 locations", validLocation, repeat(validLocation, 1000), ""},
		{"1001 locations", validLocation, repeat(validLocation, 1001), "locations per result"},
		{"logical location only", validLocation, `{"logicalLocations":[]}`, "expected artifact location"},
		{"encoded space", "src/index.ts", "src/a%20b.ts", ""},
		{"bare space", "src/index.ts", "src/a b.ts", "percent-encoded"},
		{"file URI", "src/index.ts", "file:///src/index.ts", ""},
		{"other scheme", "src/index.ts", "mcp://notes/tool", "scheme"},
		{"no end line", `"endLine":10,`, "", ""},
		{"no columns", validRegion, `"region":{"startLine":1}`, "region needs"},
		{"reversed region", `"endLine":10`, `"endLine":9`, "ends before"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			contains(t, validSARIF, tc.old)
			_, problems := fake.ProcessSARIF([]byte(strings.Replace(validSARIF, tc.old, tc.new, 1)))
			if tc.problem == "" {
				equal(t, "problems", problems, nil)
			}
			contains(t, strings.Join(problems, "\n"), tc.problem)
		})
	}
}

func TestUploadSizeLimit(t *testing.T) {
	t.Parallel()
	// Zeros are not gzip, which is found out only if their size is allowed.
	_, err := fake.UnpackSARIF(strings.Repeat("A", 13_333_334) + "==")
	wantError(t, err, "Could not decode")
	_, err = fake.UnpackSARIF(strings.Repeat("A", 13_333_335) + "=")
	wantError(t, err, "too large")
}

func TestCodeScanningMakesACheckForEachTool(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	head := w.openPull(t, 10).HeadSHA()
	upload := func(ref, commit, sarif string) (checks []string) {
		w.send(t, "POST", sarifsPath, object{"commit_sha": commit, "ref": ref, "sarif": pack(sarif)})
		for _, run := range got(w.client.Checks.ListCheckRunsForRef(t.Context(), owner, name, commit, nil)).CheckRuns {
			checks = append(checks, run.GetApp().GetSlug()+" "+run.GetName()+" "+run.GetConclusion())
		}
		return checks
	}
	const passed, failed = "github-advanced-security referee success", "github-advanced-security referee failure"
	crashed := strings.Replace(validSARIF, `"results"`, `"invocations":[{"executionSuccessful":false}],"results"`, 1)
	equal(t, "after an unsuccessful execution", upload("refs/pull/1/head", head, crashed), nil)
	equal(t, "with a new alert", upload("refs/pull/1/head", head, validSARIF), []string{failed})
	equal(t, "with a medium one", upload("refs/pull/1/head", head, strings.Replace(validSARIF, "8.0", "5.0", 1)), []string{passed})
	equal(t, "on a branch", upload("refs/heads/main", w.mainSHA, validSARIF), nil)
	equal(t, "with the base's alert", upload("refs/pull/1/head", head, validSARIF), []string{passed})
	equal(t, "of two tools", len(upload("refs/pull/1/head", head, strings.Replace(validSARIF, `"referee"`, `"other"`, 1))), 2)
}
