package egress

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
)

// The certificate of httptest is for this name.
const private Address = "example.com:443"

const secret = "canary-token"

// fixture is a registry that needs a login, at every name and port, and a
// policy with that login for private.
type fixture struct {
	policy  Policy
	network network
	// plain is the registry's loopback address for plain HTTP.
	plain Address

	mu   sync.Mutex
	seen []string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{}
	secure, plain := httptest.NewUnstartedServer(f), httptest.NewServer(f)
	secure.Config.ErrorLog = silent
	secure.StartTLS()
	t.Cleanup(secure.Close)
	t.Cleanup(plain.Close)
	f.plain = Address(plain.Listener.Addr().String())
	f.network = (&fakeNetwork{answers: []string{"10.0.0.1"}, listeners: map[string]string{
		"10.0.0.1:443": secure.Listener.Addr().String(), "10.0.0.1:8443": secure.Listener.Addr().String(),
		"10.0.0.1:80": string(f.plain), string(f.plain): string(f.plain),
	}}).network()

	f.policy = Policy{
		Allowed:   []Address{private, "example.com:8443", "example.com:80", f.plain},
		Public:    []Address{YarnRegistry},
		Logins:    Logins{private: {password: secret}},
		Authority: newAuthority(t),
		Roots:     x509.NewCertPool(),
	}
	f.policy.Roots.AddCert(secure.Certificate())
	return f
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, true)
	f.mu.Lock()
	f.seen = append(f.seen, string(dump))
	f.mu.Unlock()
	authorization := r.Header.Get("Authorization")
	switch {
	case authorization != "Bearer "+secret:
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Query().Has("to"):
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	case r.URL.Path == "/garbage":
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "%s\r\n\r\n", secret)
	default:
		w.Header().Set("X-Debug", authorization)
		w.Header().Set("Set-Cookie", "session=1")
		fmt.Fprint(w, "package at ", r.Host, r.URL.RequestURI())
	}
}

func (f *fixture) requests() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.seen, "\n")
}

// client trusts what a command would: the host's roots and the authority.
func (f *fixture) client(t *testing.T) (*testProxy, *http.Client) {
	t.Helper()
	p := servePolicy(t, f.network, f.policy)
	roots := f.policy.Roots.Clone()
	roots.AppendCertsFromPEM(f.policy.Authority.PEM)
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: p.address}), TLSClientConfig: &tls.Config{RootCAs: roots}}
	t.Cleanup(transport.CloseIdleConnections)
	return p, &http.Client{Transport: transport}
}

func request(t *testing.T, method, target, body string) *http.Request {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body))
	must(t, err)
	return r
}

// wantAnswer also checks that nothing in the answer would serve as a login.
func wantAnswer(t *testing.T, client *http.Client, r *http.Request, status int, text string) {
	t.Helper()
	response, err := client.Do(r)
	must(t, err)
	defer response.Body.Close()
	dump, err := httputil.DumpResponse(response, true)
	must(t, err)
	if got := string(dump); response.StatusCode != status || !strings.Contains(got, text) || strings.Contains(got, secret) || len(response.Cookies()) > 0 {
		t.Errorf("%s %s: want status %d with %q and no secret, got\n%s", r.Method, r.URL, status, text, got)
	}
}

func TestLoginIsAddedToDownloads(t *testing.T) {
	_, client := newFixture(t).client(t)
	wantAnswer(t, client, request(t, "GET", "https://example.com/@scope%2fname?v=1", ""), 200, "package at example.com/@scope%2fname?v=1")
	wantAnswer(t, client, request(t, "HEAD", "https://example.com/a", ""), 200, "")
	wantAnswer(t, client, request(t, "GET", "https://example.com/?to=/moved", ""), 200, "package at example.com/moved")
}

func TestLoginIsWithheld(t *testing.T) {
	for name, test := range map[string]struct {
		method, target string
		logins         []Address
	}{
		"without credentials": {"GET", "https://example.com/", nil},
		"PUT":                 {"PUT", "https://example.com/", []Address{private}},
		"POST":                {"POST", "https://example.com/", []Address{private}},
		"DELETE":              {"DELETE", "https://example.com/", []Address{private}},
		"TRACE":               {"TRACE", "https://example.com/", []Address{private}},
		"another port":        {"GET", "https://example.com:8443/", []Address{private}},
		"plain HTTP":          {"GET", "http://example.com/", []Address{private, "example.com:80"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.policy.Logins = Logins{}
			for _, address := range test.logins {
				f.policy.Logins[address] = Login{password: secret}
			}
			_, client := f.client(t)
			wantAnswer(t, client, request(t, test.method, test.target, ""), 401, "")
			if got := f.requests(); got == "" || strings.Contains(got, secret) {
				t.Errorf("the registry got %q, want a request without the login", got)
			}
		})
	}
}

func TestLoginDoesNotFollowARedirect(t *testing.T) {
	f := newFixture(t)
	_, client := f.client(t)
	wantAnswer(t, client, request(t, "GET", "https://example.com/?to=https://example.com:8443/", ""), 401, "")
	if got := f.requests(); strings.Count(got, "GET ") != 2 || strings.Count(got, secret) != 1 {
		t.Errorf("the registry got %q, want two requests and one login", got)
	}
}

func TestLoginOverPlainHTTPToLoopback(t *testing.T) {
	f := newFixture(t)
	f.policy.Logins = Logins{f.plain: {password: secret}, "example.com:80": {password: secret}}
	p, client := f.client(t)
	wantAnswer(t, client, request(t, "GET", "http://"+string(f.plain)+"/a", ""), 200, "package at "+string(f.plain)+"/a")

	for address, want := range map[Address]int{f.plain: 200, "example.com:80": 401} {
		tunnel := p.send(t, "CONNECT "+string(address), "GET /a HTTP/1.1\r\nHost: "+string(f.plain)+"\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(tunnel.rest), nil)
		must(t, err)
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("in a tunnel to %s: got status %d, want %d", address, response.StatusCode, want)
		}
	}
}

func TestADownloadCannotBeDressedAsSomethingElse(t *testing.T) {
	f := newFixture(t)
	_, client := f.client(t)
	r := request(t, "GET", "https://example.com/a", "smuggled")
	r.Host = "smuggled.example"
	for _, name := range []string{"X-HTTP-Method-Override", "X-Forwarded-Host", "X-Original-URL", "Authorization", "Upgrade"} {
		r.Header.Set(name, "smuggled")
	}
	r.Header.Set("Connection", "Upgrade, Authorization")
	r.Header.Set("Accept", "application/json")
	wantAnswer(t, client, r, 200, "package at example.com/a")
	if got := f.requests(); strings.Contains(got, "smuggled") || !strings.Contains(got, "application/json") {
		t.Errorf("the registry got\n%s", got)
	}
}

func TestFailuresAreNotedWithoutTheLogin(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Policy)
		status int
		note   string
	}{
		"unverified registry": {func(p *Policy) { p.Roots = x509.NewCertPool() }, 502, "REFEREE_CA_BUNDLE"},
		"wrong login":         {func(p *Policy) { p.Logins[private] = Login{"u", secret} }, 401, "rejected its login"},
		"garbled answer":      {func(*Policy) {}, 502, "broke off the connection"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			test.change(&f.policy)
			p, client := f.client(t)
			wantAnswer(t, client, request(t, "GET", "https://example.com/garbage", ""), test.status, "")
			p.Close()
			if notes := p.notes.String(); !strings.Contains(notes, test.note) || strings.Contains(notes, secret) {
				t.Errorf("got notes %q, want %q and no secret", notes, test.note)
			}
		})
	}
}

func TestLoginThroughTheHostsProxy(t *testing.T) {
	f := newFixture(t)
	upstream := servePolicy(t, f.network, Policy{Allowed: []Address{private}, Authority: f.policy.Authority, Roots: f.policy.Roots})
	f.policy.Roots = f.policy.Roots.Clone()
	f.policy.Roots.AppendCertsFromPEM(f.policy.Authority.PEM)
	f.policy.Upstream, f.network = http.ProxyURL(&url.URL{Scheme: "http", Host: upstream.address}), new(fakeNetwork).network()
	_, client := f.client(t)
	wantAnswer(t, client, request(t, "GET", "https://example.com/a", ""), 200, "package at example.com/a")
}

func TestAliasAnswersInPlaceOfARegistry(t *testing.T) {
	f := newFixture(t)
	f.policy.Aliases = map[Address]*url.URL{YarnRegistry: parseURL("https://example.com/npm/")}
	_, client := f.client(t)
	wantAnswer(t, client, request(t, "GET", "https://registry.yarnpkg.com/@s%2fa/-/a.tgz", ""), 200, "package at example.com/npm/@s%2fa/-/a.tgz")
	wantAnswer(t, client, request(t, "GET", "https://registry.yarnpkg.com/?to=/npm/b", ""), 200, "package at example.com/npm/b")

	f.policy.Logins = nil
	_, client = f.client(t)
	r := request(t, "GET", "https://registry.yarnpkg.com/a", "")
	r.Header.Set("Authorization", "Bearer "+secret)
	wantAnswer(t, client, r, 401, "")
}

func TestCloseEndsInterceptedTunnels(t *testing.T) {
	p, _ := newFixture(t).client(t)
	tunnel := p.send(t, "CONNECT "+string(private), "")
	conn := tls.Client(tunnel.conn, &tls.Config{InsecureSkipVerify: true})
	must(t, conn.Handshake())
	p.Close()
	if got, _ := io.ReadAll(conn); len(got) > 0 {
		t.Errorf("got %q, want the end", got)
	}
}
