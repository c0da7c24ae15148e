package egress

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"sync/atomic"
	"testing"
	"time"
)

// behind returns a proxy for the registry example.com, at a private address,
// and a client. handler also answers for the public 203.0.113.1.
func behind(t *testing.T, handler http.HandlerFunc, changes ...func(*fixture)) (*testProxy, *http.Client) {
	t.Helper()
	f := newFixture(t)
	secure, plain := httptest.NewTLSServer(handler), httptest.NewServer(handler)
	t.Cleanup(secure.Close)
	t.Cleanup(plain.Close)
	f.network = (&fakeNetwork{listeners: map[string]string{
		"10.0.0.1:443": secure.Listener.Addr().String(), "10.0.0.1:80": plain.Listener.Addr().String(),
		"203.0.113.1:443": secure.Listener.Addr().String(), "203.0.113.1:80": plain.Listener.Addr().String(),
	}}).network()
	f.network.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		switch host {
		case "example.com", "inner.example.com":
			return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
		case "unknown.example.com":
			return nil, &net.DNSError{IsNotFound: true}
		default:
			return []netip.Addr{netip.MustParseAddr("203.0.113.1")}, nil
		}
	}
	for _, change := range changes {
		change(f)
	}
	return f.client(t)
}

func get(ctx context.Context, client *http.Client, url string) {
	r, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if response, err := client.Do(r); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func wantOutage(t *testing.T, p *testProxy, silenceLimit time.Duration, want string) {
	t.Helper()
	p.Close()
	got := ""
	if outage := p.Outage(silenceLimit); outage != nil {
		got = outage.Host + " " + outage.Answer
	}
	if got != want {
		t.Errorf("got the outage %q, want %q", got, want)
	}
}

func TestWhatCountsAsAnOutage(t *testing.T) {
	closed := listen(t)
	closed.Close()
	for url, want := range map[string]string{
		"https://example.com/503":           "example.com answered 503 Service Unavailable",
		"http://example.com/502":            "example.com:80 answered 502 Bad Gateway",
		"https://example.com/429":           "example.com answered 429 Too Many Requests",
		"https://example.com/522":           "example.com answered 522",
		"https://example.com/half":          "example.com broke off the connection",
		"https://example.com/stored":        "example.com answered 500 Internal Server Error",
		"https://unknown.example.com/":      "unknown.example.com could not be looked up in DNS",
		"https://" + closed.Addr().String(): closed.Addr().String() + " refused the connection",
		"https://example.com/200":           "",
		"https://example.com/404":           "",
		"https://example.com/410":           "",
		"https://example.com/401":           "",
		"https://example.com/501":           "",
		"https://unlisted.example.com/503":  "",
	} {
		t.Run(url, func(t *testing.T) {
			p, client := behind(t, func(w http.ResponseWriter, r *http.Request) {
				switch status, _ := strconv.Atoi(r.URL.Path[1:]); r.URL.Path {
				case "/half":
					w.Header().Set("Content-Length", "100")
					fmt.Fprint(w, "half")
				case "/stored":
					http.Redirect(w, r, "https://storage.example.com/500", http.StatusFound)
				default:
					w.WriteHeader(status)
				}
			}, func(f *fixture) {
				f.policy.Allowed = append(f.policy.Allowed, "unknown.example.com:443", Address(closed.Addr().String()))
				if url == "https://"+closed.Addr().String() {
					f.network = hostNetwork
				}
			})
			get(t.Context(), client, url)
			wantOutage(t, p, SilenceLimit, want)
		})
	}
}

func TestOnlyARetryOfTheSameDownloadMakesUpForAFailure(t *testing.T) {
	for second, want := range map[string]string{"/a": "", "/b": "example.com answered 503 Service Unavailable"} {
		var asked atomic.Bool
		p, client := behind(t, func(w http.ResponseWriter, _ *http.Request) {
			if !asked.Swap(true) {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		})
		get(t.Context(), client, "https://example.com/a")
		get(t.Context(), client, "https://example.com"+second)
		wantOutage(t, p, SilenceLimit, want)
	}
}

func TestADownloadThatIsGivenUpCountsOnlyAfterASilence(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	p, client := behind(t, func(_ http.ResponseWriter, r *http.Request) {
		giveUp()
		<-r.Context().Done()
	})
	get(ctx, client, "https://example.com/")
	wantOutage(t, p, time.Hour, "")
	wantOutage(t, p, time.Nanosecond, "example.com did not answer in time")
}
