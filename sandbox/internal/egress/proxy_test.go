package egress

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// echo answers each request with its path.
func echo(t *testing.T) Address {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path) }))
	t.Cleanup(server.Close)
	return Address(server.Listener.Addr().String())
}

type testProxy struct {
	*Proxy
	address string
	notes   bytes.Buffer
}

func serve(t *testing.T, upstream *url.URL, allowed ...Address) *testProxy {
	t.Helper()
	return servePolicy(t, hostNetwork, Policy{Allowed: allowed, Upstream: http.ProxyURL(upstream)})
}

func servePolicy(t *testing.T, network network, policy Policy) *testProxy {
	t.Helper()
	listener := listen(t)
	p := &testProxy{address: listener.Addr().String()}
	policy.Notes = &p.notes
	if policy.Upstream == nil {
		policy.Upstream = http.ProxyURL(nil)
	}
	if policy.Authority == nil {
		policy.Authority = newAuthority(t)
	}
	p.Proxy = serveOn(network, listener, policy)
	t.Cleanup(p.Close)
	return p
}

func newAuthority(t *testing.T) *Authority {
	t.Helper()
	authority, err := NewAuthority()
	must(t, err)
	return authority
}

type exchange struct {
	status int
	conn   *net.TCPConn
	rest   io.Reader
}

// send writes a request line, and early bytes after the headers.
func (p *testProxy) send(t *testing.T, line, early string) exchange {
	t.Helper()
	conn, err := net.Dial("tcp", p.address)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: ignored.example\r\n\r\n%s", line, early)
	must(t, err)
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, nil) //nolint:bodyclose // The connection is closed instead.
	must(t, err)
	return exchange{response.StatusCode, conn.(*net.TCPConn), reader}
}

// statusOf gives the status of a request, or of a GET in the tunnel that it opens.
func (p *testProxy) statusOf(t *testing.T, line string) int {
	t.Helper()
	if !strings.HasPrefix(line, "CONNECT") {
		return p.send(t, line, "").status
	}
	tunnel := p.send(t, line, "GET / HTTP/1.1\r\nHost: ignored.example\r\n\r\n")
	if tunnel.status != http.StatusOK {
		return tunnel.status
	}
	response, err := http.ReadResponse(bufio.NewReader(tunnel.rest), nil)
	must(t, err)
	response.Body.Close()
	return response.StatusCode
}

func TestPlainHTTPInATunnelAndThroughTheHostsProxy(t *testing.T) {
	target := echo(t)
	upstream := serve(t, nil, target)
	for _, p := range []*testProxy{upstream, serve(t, &url.URL{Scheme: "http", Host: upstream.address}, target)} {
		if got := p.statusOf(t, "CONNECT "+string(target)); got != http.StatusOK {
			t.Errorf("got status %d, want 200", got)
		}
	}
}

func TestRefusalByTheHostsProxy(t *testing.T) {
	credentials := make(chan string, 1)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		credentials <- r.Header.Get("Proxy-Authorization")
		w.WriteHeader(http.StatusProxyAuthRequired)
	}))
	defer upstream.Close()
	f := newFixture(t)
	f.policy.Upstream = http.ProxyURL(&url.URL{Scheme: "http", Host: upstream.Listener.Addr().String(), User: url.UserPassword("u", "p")})
	_, client := f.client(t)
	wantAnswer(t, client, request(t, "GET", "https://example.com/", ""), http.StatusBadGateway, "the host's own proxy answered 407")
	if got := <-credentials; got != "Basic dTpw" {
		t.Errorf("the host's proxy got the credentials %q", got)
	}
}

func TestRefusals(t *testing.T) {
	listed, unlisted := string(echo(t)), string(echo(t))
	p := serve(t, nil, Address(listed))
	for line, want := range map[string]int{
		"CONNECT " + unlisted:                         http.StatusForbidden,
		"GET http://" + unlisted + "/":                http.StatusForbidden,
		"GET http://" + listed + "@" + unlisted + "/": http.StatusForbidden,
		"GET ftp://" + listed + "/":                   http.StatusBadRequest,
		"GET /":                                       http.StatusBadRequest,
	} {
		if got := p.send(t, line, "").status; got != want {
			t.Errorf("%s: got status %d, want %d", line, got, want)
		}
	}
	p.Close()
	if notes := p.notes.String(); strings.Count(notes, "\n") != 1 || !strings.Contains(notes, unlisted) {
		t.Errorf("got notes %q, want one line that names %s", notes, unlisted)
	}
}

func TestCloseEndsTunnels(t *testing.T) {
	silent := listen(t).Addr().String()
	p := serve(t, nil, Address(silent))
	tunnel := p.send(t, "CONNECT "+silent, "")
	p.Close()
	if got, err := io.ReadAll(tunnel.rest); tunnel.status != http.StatusOK || len(got) > 0 || err != nil {
		t.Errorf("got status %d, then %q (%v); want 200, then the end", tunnel.status, got, err)
	}
}

func TestClosedConnectionsFreeTheirSlots(t *testing.T) {
	unlisted := string(echo(t))
	p := serve(t, nil)
	for range maxConnections + 1 {
		refusal := p.send(t, "CONNECT "+unlisted, "")
		must(t, refusal.conn.Close())
		if refusal.status != http.StatusForbidden {
			t.Fatalf("got status %d, want 403", refusal.status)
		}
	}
}
