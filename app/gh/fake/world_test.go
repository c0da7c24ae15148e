package fake_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
)

const (
	owner    = "acme"
	name     = "notes"
	repoPath = "/repos/acme/notes"
	source   = "src/index.ts"
)

// world is a GitHub with one repository, whose main has a file of 40 numbered lines.
type world struct {
	*faketest.GitHub
	repo    *fake.Repo
	mainSHA string
	asApp   *github.Client
	client  *github.Client // with every permission of the installation
	token   string         // likewise
}

// newWorld has no OpenAPI validation, which would answer bad requests before the fake does.
func newWorld(t *testing.T) *world {
	t.Helper()
	return populate(t, faketest.StartWith(t, fake.Options{}))
}

func populate(t *testing.T, g *faketest.GitHub) *world {
	t.Helper()
	w := &world{GitHub: g, repo: must(g.CreateRepo(owner, name))}
	w.mainSHA = w.commit(t, "main", source, numbered(40))

	installation := installationTransport(g)
	w.asApp, w.client = newClient(g, appTransport(g)), newClient(g, installation)
	w.token = must(installation.Token(t.Context()))
	return w
}

func appTransport(g *faketest.GitHub) *ghinstallation.AppsTransport {
	transport := must(ghinstallation.NewAppsTransport(http.DefaultTransport, g.App().ID, g.App().PrivateKeyPEM))
	transport.BaseURL = g.APIURL()
	return transport
}

func installationTransport(g *faketest.GitHub) *ghinstallation.Transport {
	transport := ghinstallation.NewFromAppsTransport(appTransport(g), g.App().InstallationID)
	transport.BaseURL = g.APIURL()
	return transport
}

func newClient(g *faketest.GitHub, transport http.RoundTripper) *github.Client {
	return must(github.NewClient(&http.Client{Transport: transport}).WithEnterpriseURLs(g.URL(), g.URL()))
}

func (w *world) commit(t *testing.T, branch, path, content string) string {
	t.Helper()
	sha, err := w.repo.Commit(t.Context(), branch, "Change "+path, map[string]fake.File{path: fake.Text(content)})
	check(t, err)
	return sha
}

// openPull opens one from the branch "feature" that changes these lines of the source file.
func (w *world) openPull(t *testing.T, changed ...int) *fake.Pull {
	t.Helper()
	w.commit(t, "feature", source, numbered(40, changed...))
	return must(w.repo.OpenPull(t.Context(), "main", "feature", "Change some lines"))
}

func (w *world) mint(t *testing.T, options *github.InstallationTokenOptions) string {
	t.Helper()
	return got(w.asApp.Apps.CreateInstallationToken(t.Context(), w.App().InstallationID, options)).GetToken()
}

// numbered returns "line 1" to "line n", with "changed" in place of "line" on some.
func numbered(n int, changed ...int) string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("line %d\n", i+1)
	}
	for _, line := range changed {
		lines[line-1] = fmt.Sprintf("changed %d\n", line)
	}
	return strings.Join(lines, "")
}

// object is a JSON body that go-github's types could not express.
type object = map[string]any

type answer struct {
	status int
	header http.Header
	body   string
}

// send makes a REST request. A string body goes as it is, and any other as JSON.
func (w *world) send(t *testing.T, method, path string, body any, header ...string) answer {
	t.Helper()
	var payload []byte
	if text, raw := body.(string); raw {
		payload = []byte(text)
	} else if body != nil {
		payload = must(json.Marshal(body))
	}
	req := must(http.NewRequestWithContext(t.Context(), method, w.URL()+"/api/v3"+path, bytes.NewReader(payload)))
	req.Header.Set("Authorization", "Bearer "+w.token)
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	return do(t, req)
}

func do(t *testing.T, req *http.Request) answer {
	t.Helper()
	return exchange(t, http.DefaultClient.Do, req)
}

func exchange(t *testing.T, send func(*http.Request) (*http.Response, error), req *http.Request) answer {
	t.Helper()
	resp, err := send(req)
	check(t, err)
	defer resp.Body.Close()
	return answer{resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))}
}

// wantLast checks the status and part of the message of the newest request.
func (w *world) wantLast(t *testing.T, status int, message string) {
	t.Helper()
	requests := w.Requests()
	if last := requests[len(requests)-1]; last.Status != status || !strings.Contains(last.Message, message) {
		t.Errorf("%s %s: got %d %q, want %d with %q", last.Method, last.Path, last.Status, last.Message, status, message)
	}
}

// allPages follows Link headers as go-github reads them.
func allPages[T any](list func(github.ListOptions) ([]T, *github.Response, error)) (items []T, pages int) {
	for next := 1; next != 0; pages++ {
		page, resp, err := list(github.ListOptions{Page: next, PerPage: 100})
		items, next = append(items, must(page, err)...), resp.NextPage
	}
	return items, pages
}

func each[T, U any](items []T, f func(T) U) []U {
	var out []U
	for _, item := range items {
		out = append(out, f(item))
	}
	return out
}

// must is for steps that are not under test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// got is must for go-github's calls.
func got[T any](value T, _ *github.Response, err error) T { return must(value, err) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q lacks %q", text, part)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", part)
	}
	contains(t, err.Error(), part)
}

// wide returns n bytes in about a third as many characters.
func wide(n int) string { return strings.Repeat("€", n/3) + strings.Repeat("x", n%3) }
