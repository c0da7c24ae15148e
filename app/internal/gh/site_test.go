package gh

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

func TestWhereASiteCanDeliver(t *testing.T) {
	sites := []string{"http://127.0.0.1:9", "https://git.example.test", "https://github.com"}
	for host, reachedBy := range map[string]int{
		"LOCALHOST:8080": 1, "localhost.": 1, "127.0.0.2": 1, "[::1]": 1, "0.0.0.0": 1, "app.localhost": 1,
		"10.1.2.3": 2, "192.168.0.9": 2, "[fd00::1]": 2, "referee": 2, "referee.default.svc.cluster.local": 2, "referee.internal": 2,
		"referee.example.test": 3, "192.0.2.1": 3, "[2001:db8::1]": 3,
	} {
		for i, address := range sites {
			site, err := NewSite(address, "")
			if err != nil {
				t.Fatal(err)
			}
			if err := site.CheckReach(&url.URL{Scheme: "https", Host: host}); (err == nil) != (i < reachedBy) {
				t.Errorf("from %s to %s: %v", address, host, err)
			}
		}
	}
}

func TestAnInstallLinkStaysOnTheSite(t *testing.T) {
	site, _ := NewSite("https://git.example.test", "")
	for page, want := range map[string]string{
		"https://git.example.test/github-apps/referee": "https://git.example.test/github-apps/referee/installations/new",
		"https://git.example.test.other.test/referee":  "https://git.example.test/organizations/example/settings/apps/referee/installations",
	} {
		if got := site.InstallURL(Registration{Slug: "referee", Owner: Account{"example", "Organization"}, Page: page}); got != want {
			t.Errorf("%s gives %s", page, got)
		}
	}
}

func TestACABundleForRegistriesLeavesGitHubTrusted(t *testing.T) {
	s := newStub(t, func(_ *stub, w http.ResponseWriter, _ *http.Request) { http.Error(w, "reached", http.StatusNotFound) })
	others, err := sandbox.TrustedCertificates("")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", s.app.caBundle)
	s.app.caBundle = filepath.Join(t.TempDir(), "others.pem")
	if err := os.WriteFile(s.app.caBundle, others, 0o600); err != nil {
		t.Fatal(err)
	}
	if s.app.Site, err = NewSite(s.url, s.app.caBundle); err != nil {
		t.Fatal(err)
	}
	_, err = s.app.Fetch(t.Context(), s.app.Client(testRepo), testRepo, Pull{Number: 1, BaseRef: "main"}, t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "remote: reached") {
		t.Errorf("got %v, want the answer that git got with its token", err)
	}
}
