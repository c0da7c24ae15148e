package gh

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-github/v66/github"
)

func TestAddresses(t *testing.T) {
	for setting, want := range map[string]string{
		"https://github.com/":       "https://api.github.com/",
		"https://acme.ghe.com":      "https://api.acme.ghe.com/",
		"https://git.example:8443":  "https://git.example:8443/api/v3/",
		"http://127.0.0.1:9":        "http://127.0.0.1:9/api/v3/",
		"http://git.example":        "http is for loopback only",
		"git.example":               "a scheme and a host alone",
		"https://git.example/api/":  "a scheme and a host alone",
		"https://u:key@git.example": "a scheme and a host alone",
	} {
		_, api, err := addresses(setting)
		if err == nil && api.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v", setting, api, err)
		}
	}
}

var testKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 1024) })

// stub is an App and a GitHub that mints tokens and leaves the rest to a handler. Its time passes
// only when the App sleeps. It speaks HTTP/2, where a repeat that is not rewound has no body.
type stub struct {
	*testing.T
	app *App
	url string

	mu     sync.Mutex
	start  time.Time
	slept  time.Duration
	minted int
	// requests has the method and body of each request but for those that mint.
	requests []string
}

func newStub(t *testing.T, handler func(*stub, http.ResponseWriter, *http.Request)) *stub {
	s := &stub{T: t, start: time.Now()}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.ProtoMajor != 2 && strings.HasPrefix(r.URL.Path, "/api/"):
			t.Error("not HTTP/2")
		case strings.HasSuffix(r.URL.Path, "/404/access_tokens"):
			w.WriteHeader(http.StatusNotFound)
		case isMint(r):
			s.minted++
			fmt.Fprintf(w, `{"token": %q}`, tokenNumber(s.minted))
		default:
			s.requests = append(s.requests, r.Method+" "+strings.TrimSpace(string(body)))
			handler(s, w, r)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)

	key, err := testKey()
	if err != nil {
		t.Fatal(err)
	}
	web, _ := url.Parse(server.URL)
	s.url, s.app = server.URL, &App{
		id: 1, key: key, Site: Site{web, &url.URL{Scheme: web.Scheme, Host: web.Host, Path: "/api/v3/"}, server.Client().Transport},
		clock: clock{s.now, s.sleep}, limits: map[int64]*limits{}, tokens: map[Repo]*token{},
		caBundle: writeCertificate(t, server),
	}
	return s
}

func writeCertificate(t *testing.T, server *httptest.Server) string {
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func tokenNumber(n int) string { return fmt.Sprintf("ghs_%d_%s", n, strings.Repeat("a.-_", 128)) }

func (s *stub) now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.start.Add(s.slept)
}

func (s *stub) sleep(_ context.Context, delay time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slept += delay
	return nil
}

var testRepo = Repo{InstallationID: 1, ID: 7, Owner: "o", Name: "r"}

// call makes a request as a new job would.
func (s *stub) call(method, path string) error {
	return s.callWith(s.app.Client(testRepo), method, path)
}

func (s *stub) callWith(client *github.Client, method, path string) error {
	request, err := client.NewRequest(method, path, "body")
	if err == nil {
		_, err = client.Do(s.Context(), request, nil)
	}
	return err
}

// expect wants count requests, each with the method and its whole body.
func (s *stub) expect(count int, method string, slept time.Duration) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if want := slices.Repeat([]string{method + ` "body"`}, count); !slices.Equal(s.requests, want) || s.slept != slept {
		s.Errorf("got %q and slept %v, want %q and %v", s.requests, s.slept, want, slept)
	}
}

// snooze gives how long err tells the worker to wait.
func (s *stub) snooze(err error) time.Duration {
	s.Helper()
	limit, ok := errors.AsType[*limitError](err)
	if _, told := RetryAfter(err); !ok || !told {
		s.Fatalf("%v is not a rate limit", err)
	}
	return limit.until.Sub(s.now())
}

type answer struct {
	status     int
	message    string
	retryAfter string
	// remaining is of a quota that resets after reset, by a clock that is a day ahead of the App's.
	remaining string
	reset     time.Duration
}

func (a answer) write(w http.ResponseWriter) {
	date := time.Now().Add(24 * time.Hour).UTC()
	w.Header().Set("Date", date.Format(http.TimeFormat))
	w.Header().Set("Retry-After", a.retryAfter)
	w.Header().Set("X-RateLimit-Remaining", a.remaining)
	w.Header().Set("X-RateLimit-Reset", fmt.Sprint(date.Add(a.reset).Unix()))
	w.WriteHeader(a.status)
	fmt.Fprintf(w, `{"message": %q}`, a.message)
}

// answering gives the answers in turn, and then 200.
func answering(t *testing.T, answers ...answer) *stub {
	return newStub(t, func(s *stub, w http.ResponseWriter, _ *http.Request) {
		if n := len(s.requests); n <= len(answers) {
			answers[n-1].write(w)
		}
	})
}

const secondaryLimit = "You have exceeded a secondary rate limit."

func TestOnlyWhatCannotTakeEffectTwiceIsRepeated(t *testing.T) {
	for method, tries := range map[string]int{"GET": maxTries, "DELETE": maxTries, "POST": 1, "PATCH": 1} {
		s := answering(t, slices.Repeat([]answer{{status: 502}}, 9)...)
		if err := s.call(method, "x"); err == nil {
			t.Errorf("%s: the fault was swallowed", method)
		}
		s.expect(tries, method, (1<<(tries-1)-1)*firstWait)
	}
}

func TestAShortLimitIsSatOut(t *testing.T) {
	for _, limit := range []answer{
		{status: 403, retryAfter: "7", message: secondaryLimit, remaining: "4000", reset: 50 * time.Minute},
		{status: 429, retryAfter: "7", remaining: "0", reset: 50 * time.Minute},
		{status: 403, remaining: "0", reset: 7 * time.Second},
		{status: 429, remaining: "0", reset: 7 * time.Second},
		{status: 422, retryAfter: "7", message: "was submitted too quickly"},
	} {
		s := answering(t, limit)
		if err := s.call("POST", "x"); err != nil {
			t.Errorf("%+v: %v", limit, err)
		}
		s.expect(2, "POST", 7*time.Second)
	}
}

func TestALongLimitStopsEveryJobOfTheInstallation(t *testing.T) {
	for limit, want := range map[answer]time.Duration{
		{status: 403, retryAfter: "90"}:                                                    90 * time.Second,
		{status: 429, retryAfter: "999999"}:                                                longestLimit,
		{status: 403, remaining: "0", reset: 50 * time.Minute}:                             50 * time.Minute,
		{status: 403, message: secondaryLimit, remaining: "4000", reset: 50 * time.Minute}: time.Minute,
		{status: 429, retryAfter: "soon"}:                                                  time.Minute,
		{status: 422, message: "was submitted too quickly"}:                                time.Minute,
	} {
		s := answering(t, limit)
		first, second := s.call("POST", "x"), s.callWith(s.app.Client(Repo{InstallationID: 1, ID: 8}), "POST", "x")
		if s.snooze(first) != want || s.snooze(second) != want || s.minted != 1 {
			t.Errorf("%+v: %v, then %v, with %d tokens", limit, first, second, s.minted)
		}
		s.expect(1, "POST", 0)
		other := s.callWith(s.app.Client(Repo{InstallationID: 2, ID: 9}), "POST", "x")
		if err := errors.Join(other, s.sleep(t.Context(), want), s.call("POST", "x")); err != nil {
			t.Errorf("%+v: %v", limit, err)
		}
	}
}

func TestALimitWithoutAnEndIsBackedOffFrom(t *testing.T) {
	limit := answer{status: 403, message: secondaryLimit}
	s := answering(t, limit, limit, limit, answer{status: 201}, limit)
	for _, want := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute, 0, time.Minute} {
		if err := s.call("POST", "x"); want == 0 && err != nil || want != 0 && s.snooze(err) != want {
			t.Fatalf("got %v, want a wait of %v", err, want)
		}
		_ = s.sleep(t.Context(), want)
	}
}

func TestASpentQuotaHoldsBackOnlyItsOwnRequests(t *testing.T) {
	const upload = "repos/o/r/code-scanning/sarifs"
	s := answering(t, answer{status: 200, remaining: "0", reset: time.Hour})
	client := s.app.Client(testRepo)
	if err := errors.Join(s.callWith(client, "POST", upload), s.callWith(client, "POST", "x")); err != nil {
		t.Fatal(err)
	}
	if wait := s.snooze(s.callWith(client, "POST", upload)); wait != time.Hour {
		t.Error(wait)
	}
	s.expect(2, "POST", 0)
}

func TestManyWritesArePaced(t *testing.T) {
	s := answering(t)
	client := s.app.Client(testRepo)
	for range unpacedWrites + 3 {
		if err := s.callWith(client, "DELETE", "x"); err != nil {
			t.Fatal(err)
		}
	}
	s.expect(unpacedWrites+3, "DELETE", 3*writePace)
}

func TestANewTokenIsWaitedForAndADeadOneReplaced(t *testing.T) {
	s := answering(t, answer{status: 401}, answer{status: 403}, answer{status: 401}, answer{status: 201}, answer{status: 403}, answer{status: 401})
	if err := s.call("POST", "x"); err != nil || s.minted != 1 {
		t.Fatalf("a new token: %v, with %d tokens", err, s.minted)
	}
	if err := s.call("POST", "x"); err == nil || s.minted != 1 {
		t.Fatalf("a missing permission: %v, with %d tokens", err, s.minted)
	}
	if err := s.call("POST", "x"); err != nil || s.minted != 2 {
		t.Fatalf("an expired token: %v, with %d tokens", err, s.minted)
	}
	s.expect(7, "POST", 3500*time.Millisecond)
}

func TestARefusedTokenIsNotTakenForAMissingFile(t *testing.T) {
	s := answering(t)
	err := s.callWith(s.app.Client(Repo{InstallationID: 404, ID: 7}), "GET", "x")
	if _, answered := errors.AsType[*github.ErrorResponse](err); answered || !errors.Is(err, ErrNoAccess) {
		t.Error(err)
	}
}

func TestARedirectKeepsItsWriteAndItsHost(t *testing.T) {
	elsewhere := answering(t)
	s := newStub(t, func(_ *stub, w http.ResponseWriter, r *http.Request) {
		switch path.Base(r.URL.Path) {
		case "renamed":
			http.Redirect(w, r, "/api/v3/new", http.StatusMovedPermanently)
		case "other":
			http.Redirect(w, r, "/api/v3/new", http.StatusSeeOther)
		case "away":
			http.Redirect(w, r, elsewhere.url, http.StatusTemporaryRedirect)
		}
	})
	if err := s.call("POST", "renamed"); err != nil {
		t.Error(err)
	}
	for path, want := range map[string]string{"away": "refusing to follow", "other": "may have been renamed"} {
		if err := s.call("POST", path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
	s.expect(4, "POST", 0)
	elsewhere.expect(0, "POST", 0)
}

func TestGitFollowsARenameAndNoErrorHoldsAToken(t *testing.T) {
	s := newStub(t, func(_ *stub, w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/o/r.git/info/refs":
			http.Redirect(w, r, "/o/new.git/info/refs", http.StatusMovedPermanently)
		case "/api/v3/repos/o/r":
			fmt.Fprint(w, `{"id": 7, "name": "new", "owner": {"login": "o"}}`)
		case "/o/new.git/info/refs":
			_, token, _ := r.BasicAuth()
			http.Error(w, "the new name got "+token, http.StatusNotFound)
		default:
			answer{status: 400, message: r.Header.Get("Authorization")}.write(w)
		}
	})
	_, fetchErr := s.app.Fetch(t.Context(), s.app.Client(testRepo), testRepo, Pull{Number: 1, BaseRef: "main"}, t.TempDir())
	for want, err := range map[string]error{"the new name got " + tokenMask: fetchErr, "Bearer " + tokenMask: s.call("GET", "x")} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "ghs_") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
