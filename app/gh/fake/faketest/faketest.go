// Package faketest starts the local GitHub for a test, makes it fail on demand, and holds what is sent
// to it against GitHub's OpenAPI description and the SARIF schema.
//
// Those two files are not part of this repository. REFEREE_TEST_DATA names a
// directory that has github/openapi.json and github/sarif-schema-2.1.0.json.
// Without it they are not checked, and the test's log says so.
package faketest

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

// pageSize is so small that a client which reads one page misses something.
const pageSize = 2

// GitHub is a local GitHub whose requests, deliveries and tokens can be made to go wrong.
type GitHub struct {
	*fake.GitHub
	faults *faults
}

// faults implements [fake.Faults].
type faults struct {
	mu           sync.Mutex
	armed        []*armedFault
	random       randomFaults
	disturber    disturber
	forNewTokens TokenFaults
	tokens       map[string]*token
	processing   fake.Processing
}

// Start returns a GitHub with two items to a page, which is closed when the test ends.
// A request or a SARIF file that breaks its schema is answered with 422 and fails the test.
func Start(t testing.TB) *GitHub {
	t.Helper()
	return StartWith(t, fake.Options{PageSize: pageSize, Validate: validator(t)})
}

// StartWith is Start with other options. It fills in Dir and Faults.
func StartWith(t testing.TB, options fake.Options) *GitHub {
	t.Helper()
	injected := &faults{disturber: disturber{random: newRandom(0)}, tokens: map[string]*token{}, processing: fake.Processing{Pending: 1}}
	options.Dir, options.Faults = t.TempDir(), injected
	github, err := fake.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := github.Close(); err != nil {
			t.Errorf("close the local GitHub: %v", err)
		}
	})
	return &GitHub{github, injected}
}

// Mistakes lists the refusals, but for the 404s by which GitHub says that a file or a ref is not there.
func Mistakes(github *GitHub) []fake.Request {
	return slices.DeleteFunc(github.Refusals(), func(r fake.Request) bool {
		return r.Status == http.StatusNotFound && (strings.Contains(r.Path, "/contents/") || strings.Contains(r.Path, "/git/ref/"))
	})
}

func validator(t testing.TB) func(*http.Request) error {
	t.Helper()
	dir := os.Getenv("REFEREE_TEST_DATA")
	if dir == "" {
		t.Log("REFEREE_TEST_DATA is not set, so requests are not checked against GitHub's OpenAPI description, nor SARIF against its schema")
		return nil
	}
	s, err := schemasIn(dir)
	if err != nil {
		t.Fatalf("REFEREE_TEST_DATA: %v", err)
	}
	return func(req *http.Request) error {
		err := s.validate(req)
		if err != nil {
			t.Errorf("%s %s: %v", req.Method, req.URL.Path, err)
		}
		return err
	}
}
