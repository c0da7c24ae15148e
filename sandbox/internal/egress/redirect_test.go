package egress

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// redirecting sends a request on to its parameter "to", and else tells what it got.
func redirecting(w http.ResponseWriter, r *http.Request) {
	switch to := r.URL.Query().Get("to"); {
	case r.URL.Path == "/loop":
		http.Redirect(w, r, "https://storage.example.com/loop", http.StatusFound)
	case to != "":
		http.Redirect(w, r, to, http.StatusTemporaryRedirect)
	default:
		w.Header().Set("Set-Cookie", "session=1")
		w.Header().Set("X-Got", fmt.Sprintf("%s %s%s range=%s login=%t", r.Method, r.Host, r.RequestURI, r.Header.Get("Range"),
			r.Header.Get("Authorization")+r.Header.Get("Cookie") != ""))
	}
}

func via(targets ...string) string {
	if len(targets) == 1 {
		return targets[0]
	}
	return targets[0] + "?to=" + url.QueryEscape(via(targets[1:]...))
}

func TestRedirectsOfARegistry(t *testing.T) {
	const registry, signed = "https://example.com/", "https://storage.example.com/a:b.zip?Id=c%40d&Signature=e%2F;f"
	for name, test := range map[string]struct {
		method, url string
		status      int
		text        string
	}{
		"to storage":         {"GET", via(registry, signed), 200, "GET " + signed[len("https://"):] + " range=bytes=5- login=false"},
		"HEAD":               {"HEAD", via(registry, signed), 200, "HEAD storage.example.com/"},
		"with a login in it": {"GET", via(registry, "https://u:p@storage.example.com/"), 200, "login=false"},
		"twice":              {"GET", via(registry, "https://cdn.example.com/", "/b"), 200, "GET cdn.example.com/b"},
		"and back":           {"GET", via(registry, "https://cdn.example.com/", registry+"b"), 307, "Location: " + registry + "b"},
		"plain to plain":     {"GET", via("http://example.com/", "http://storage.example.com/", "http://example.com/b"), 307, "Location: http://example.com/b"},
		"of an upload":       {"PUT", via(registry, signed), 307, "Location: " + signed},
		"to a private name":  {"GET", via(registry, "https://inner.example.com/"), 403, "to a private address"},
		"to a private IP":    {"GET", via(registry, "https://cdn.example.com/", "https://10.0.0.1/"), 403, "to a private address"},
		"to plain HTTP":      {"GET", via(registry, "http://storage.example.com/"), 403, "from HTTPS to plain HTTP"},
		"without end":        {"GET", registry + "loop", 403, "too many times"},
	} {
		t.Run(name, func(t *testing.T) {
			p, client := behind(t, redirecting)
			client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
			r := request(t, test.method, test.url, "")
			r.Header = http.Header{"Range": {"bytes=5-"}, "Authorization": {"Bearer own"}, "Cookie": {"own=1"}}
			wantAnswer(t, client, r, test.status, test.text)
			if got := p.statusOf(t, "CONNECT storage.example.com:443"); got != http.StatusForbidden {
				t.Errorf("the storage host itself: got status %d, want 403", got)
			}
		})
	}
}

func TestTheHostsProxyIsNotSentToAPrivateAddress(t *testing.T) {
	var requests atomic.Int32
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		redirecting(w, r)
	}))
	defer upstream.Close()
	_, client := behind(t, redirecting, func(f *fixture) { f.policy.Upstream = http.ProxyURL(parseURL(upstream.URL)) })
	wantAnswer(t, client, request(t, "GET", via("http://example.com/", "http://inner.example.com/"), ""), 403, "to a private address")
	wantAnswer(t, client, request(t, "GET", via("http://example.com/", "http://unknown.example.com/a"), ""), 200, "unknown.example.com")
	if got := requests.Load(); got != 3 {
		t.Errorf("the host's proxy got %d requests, want 3", got)
	}
}

func TestPublicRegistriesServeOnlyDownloads(t *testing.T) {
	archive := "/repos/acme/notes.php/zipball/" + strings.Repeat("a1", 20)
	p, _ := behind(t, redirecting, func(f *fixture) { f.policy.Public = PublicRegistries() })
	for line, want := range map[string]int{
		"GET http://deb.debian.org/debian/dists":         200,
		"PUT http://deb.debian.org/debian/dists":         403,
		"GET http://api.github.com:443/user":             403,
		"DELETE http://api.github.com:443" + archive:     403,
		"GET http://api.github.com:443" + archive + "/a": 403,
	} {
		if got := p.statusOf(t, line); got != want {
			t.Errorf("%s: got status %d, want %d", line, got, want)
		}
	}
	if !p.policy.admits("GET", gitHubAPI, archive) || !p.policy.admits("POST", packagist, "/api/security-advisories/") ||
		p.policy.admits("POST", packagist, "/api/create-package") {
		t.Error("Composer does not get just what it needs")
	}
}
