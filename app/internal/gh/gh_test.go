package gh

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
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

// serve answers over HTTP/2, where a retry that does not rewind its body sends an empty one.
func serve(t *testing.T, handler http.HandlerFunc) (*http.Client, string) {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	api, _ := url.Parse(server.URL)
	return &http.Client{Transport: &transport{api: api, next: server.Client().Transport}, CheckRedirect: keepMethod}, server.URL
}

func send(t *testing.T, client *http.Client, method, address string) (int, error) {
	request, _ := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader("body"))
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func TestOnlyRequestsWithoutEffectAreRepeated(t *testing.T) {
	for _, test := range []struct {
		method, retryAfter string
		status, tries      int
	}{
		{"GET", "", 502, maxTries}, {"POST", "", 502, 1}, {"PATCH", "", 500, 1}, {"POST", "", 401, maxTries},
		{"POST", "0", 429, maxTries}, {"POST", "0", 403, maxTries}, {"POST", "3600", 403, 1}, {"GET", "", 403, 1}, {"GET", "", 422, 1},
	} {
		var tries atomic.Int32
		client, address := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) == "body" {
				tries.Add(1)
			}
			w.Header().Set("Retry-After", test.retryAfter)
			w.WriteHeader(test.status)
		})
		if status, err := send(t, client, test.method, address); status != test.status || int(tries.Load()) != test.tries {
			t.Errorf("%+v: status %d after %d whole requests, %v", test, status, tries.Load(), err)
		}
	}
}

func TestRedirectsCannotTakeATokenElsewhereOrDropAWrite(t *testing.T) {
	_, elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("another host got the request") })
	client, address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		case "/moved":
			http.Redirect(w, r, "/", http.StatusMovedPermanently)
		}
	})
	for path, want := range map[string]string{"/away": "refusing to follow", "/moved": "may have been renamed"} {
		if _, err := send(t, client, http.MethodPost, address+path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
