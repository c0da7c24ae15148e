package faketest_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// spy is a test whose failures are kept instead of reported.
type spy struct {
	testing.TB
	mu             sync.Mutex
	failures, logs string
}

func (s *spy) Errorf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures += fmt.Sprintf(format, args...)
}

func (s *spy) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func (s *spy) Fatal(args ...any) { s.Fatalf("%s", fmt.Sprint(args...)) }

func (s *spy) Log(args ...any) { s.logs += fmt.Sprint(args...) }

func (s *spy) takeFailures() (failures string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	failures, s.failures = s.failures, ""
	return failures
}

func upload(t *testing.T, results string) string {
	t.Helper()
	var gzipped bytes.Buffer
	zip := gzip.NewWriter(&gzipped)
	fmt.Fprintf(zip, `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"referee"}},"results":%s}]}`, results)
	if err := zip.Close(); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`{"commit_sha":%q,"ref":"refs/heads/main","sarif":%q}`, strings.Repeat("a", 40), base64.StdEncoding.EncodeToString(gzipped.Bytes()))
}

func TestViolationsFailTheTest(t *testing.T) {
	sandboxtest.Data(t, "GitHub's OpenAPI description")
	test := &spy{TB: t}
	github := faketest.Start(test)
	const repo = "/repos/acme/notes"
	for _, tc := range []struct{ name, method, path, body, violation string }{
		{"check run", "POST", repo + "/check-runs", `{"name":"a","head_sha":"b"}`, ""},
		{"no head_sha", "POST", repo + "/check-runs", `{"name":"a"}`, "head_sha"},
		{"query", "GET", repo + "/pulls?state=all", "", ""},
		{"bad query", "GET", repo + "/pulls?state=merged", "", "state"},
		{"unknown route", "GET", repo + "/nowhere", "", "OpenAPI"},
		{"null for a token", "POST", "/app/installations/1/access_tokens", "null\n", ""},
		{"null for a comment", "POST", repo + "/issues/1/comments", "null\n", "OpenAPI"},
		{"ref with slashes", "GET", repo + "/git/ref/heads/a/b", "", ""},
		{"comparison with slashes", "GET", repo + "/compare/a/b...c/d", "", ""},
		{"review comment", "PATCH", repo + "/pulls/comments/5000000001", `{"body":"a"}`, ""},
		{"SARIF", "POST", repo + "/code-scanning/sarifs", upload(t, "[]"), ""},
		{"null results", "POST", repo + "/code-scanning/sarifs", upload(t, "null"), "SARIF schema"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			req, err := http.NewRequestWithContext(t.Context(), tc.method, github.URL()+"/api/v3"+tc.path, strings.NewReader(tc.body))
			if err != nil {
				t.Fatal(err)
			}
			req.Header.Set("Content-Type", "application/json")
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			answer, _ := io.ReadAll(resp.Body)

			want := http.StatusUnauthorized // a valid request gets as far as its missing credentials
			if tc.violation != "" {
				want = http.StatusUnprocessableEntity
			}
			if resp.StatusCode != want {
				t.Errorf("got %d %s, want %d", resp.StatusCode, answer, want)
			}
			if failures := test.takeFailures(); (failures == "") != (tc.violation == "") || !strings.Contains(failures, tc.violation) {
				t.Errorf("the test failed with %q, want %q", failures, tc.violation)
			}
		})
	}
}

func TestWithoutSchemas(t *testing.T) {
	for _, tc := range []struct{ name, data, strict, log, failure string }{
		{"lenient", "", "", "not checked", ""},
		{"strict", "", "1", "not checked", ""},
		{"empty directory", t.TempDir(), "", "", "load the OpenAPI description"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Setenv("REFEREE_TEST_DATA", tc.data)
			t.Setenv("REFEREE_TEST_STRICT", tc.strict)
			test := &spy{TB: t}
			var running sync.WaitGroup
			running.Go(func() { faketest.Start(test) })
			running.Wait()
			if (test.failures == "") != (tc.failure == "") || !strings.Contains(test.failures, tc.failure) || !strings.Contains(test.logs, tc.log) {
				t.Errorf("failed with %q and logged %q, want %q and %q", test.failures, test.logs, tc.failure, tc.log)
			}
		})
	}
}
