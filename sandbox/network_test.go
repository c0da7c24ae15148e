package sandbox_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

func TestOnlyListedRegistriesAreReached(t *testing.T) {
	eachSandbox(t, func(t *testing.T, backend sandbox.Backend) {
		var strays atomic.Int32
		serve := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
		count := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) })
		listed, listedTLS := httptest.NewServer(serve), httptest.NewTLSServer(serve)
		unlisted, unlistedTLS := httptest.NewServer(count), httptest.NewTLSServer(count)
		for _, server := range []*httptest.Server{listed, listedTLS, unlisted, unlistedTLS} {
			defer server.Close()
		}
		bundle := filepath.Join(t.TempDir(), "ca.pem")
		writeFile(t, bundle, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listedTLS.Certificate().Raw}))+
			string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("canary")})), 0o600)

		w := open(t, newRunner(t, sandbox.Options{
			Backend:    backend,
			Dir:        filepath.Join(t.TempDir(), strings.Repeat("too-long-for-a-socket-", 6)),
			CABundle:   bundle,
			Registries: []string{listed.URL, listedTLS.Listener.Addr().String()},
		}), filesWithSelf(t))

		cmd := role("fetch", listed.URL, listedTLS.URL, unlisted.URL, unlistedTLS.URL)
		cmd.Registries = true
		got := run(t, w, cmd)
		equal(t, "answers", got.stdout, "200 OK\n200 OK\n403 Forbidden\nForbidden")
		for _, server := range []*httptest.Server{unlisted, unlistedTLS} {
			if want := `refused a connection to "` + server.Listener.Addr().String(); !strings.Contains(got.stderr, want) {
				t.Errorf("stderr is %q, want it to say %q", got.stderr, want)
			}
		}

		for _, registries := range []bool{true, false} {
			cmd := role("dial", listed.Listener.Addr().String())
			cmd.Registries = registries
			got := run(t, w, cmd)
			equal(t, "a direct connection: "+got.stdout, strings.Contains(got.stdout, "connection refused"), true)
		}
		equal(t, "requests to unlisted servers", strays.Load(), 0)

		cmd = shell(`echo "${HTTPS_PROXY#http://}"; grep -c -e 'PRIVATE KEY' "$SSL_CERT_FILE" || :`)
		cmd.Registries = true
		proxy, blocks, _ := strings.Cut(output(t, w, cmd), "\n")
		equal(t, "keys in the bundle", blocks, "0")
		cmd = shell(`echo "$YARN_HTTPS_PROXY"`)
		cmd.Registries = true
		equal(t, "yarn's proxy", output(t, w, cmd), "http://"+proxy)
		got = run(t, w, role("dial", proxy))
		equal(t, "the proxy after installing: "+got.stdout, strings.Contains(got.stdout, "connection refused"), true)
		equal(t, "sockets after installing", output(t, w, shell("find /sandbox -type s")), "")
	})
}

func TestNPMInstallsAndNodeRuns(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend sandbox.Backend) {
		runner := newRunner(t, sandbox.Options{Backend: backend})
		sandboxtest.NeedNPM(t)
		files := t.TempDir()
		writeFile(t, filepath.Join(files, "package.json"), `{"dependencies": {"is-number": "7.0.0"}}`, 0o644)
		w := open(t, runner, files)

		got := run(t, w, sandbox.Command{Args: []string{"npm", "install"}, Registries: true})
		if got.err != nil || strings.Contains(got.stderr, "sandbox:") {
			t.Fatalf("npm install: %v\n%s", got.err, got.stderr)
		}
		equal(t, "node", output(t, w, shell(`node -p 'require("is-number")(7)'`)), "true")
	})
}
