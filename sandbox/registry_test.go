package sandbox_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

const privateManifest = `{"name": "private", "version": "1.0.0"}`

// privateRegistry serves one npm package, under /npm/, to those who log in.
type privateRegistry struct {
	password         string
	tarball          []byte
	writes, accepted atomic.Int32
}

func (p *privateRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	if r.Method == http.MethodPut {
		p.writes.Add(1)
	}
	switch {
	case user != "referee" || password != p.password:
		w.WriteHeader(http.StatusUnauthorized)
	case r.Method == http.MethodPut:
		p.accepted.Add(1)
	case r.URL.Path == "/npm/private":
		fmt.Fprintf(w, `{"name": "private", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
			{"name": "private", "version": "1.0.0", "dist": {"tarball": "https://%s/npm/private/-/private-1.0.0.tgz"}}}}`, r.Host)
	case r.URL.Path == "/npm/private/-/private-1.0.0.tgz":
		_, _ = w.Write(p.tarball)
	default:
		http.NotFound(w, r)
	}
}

// serveTLS has a certificate for localhost, since npm cannot verify one for an
// IP address through a proxy.
func serveTLS(t *testing.T, handler http.Handler) (address string, certificate []byte) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "registry"}, DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return fmt.Sprintf("localhost:%d", server.Listener.Addr().(*net.TCPAddr).Port), certificate
}

// startPrivateRegistry also returns the options that make it the npm mirror.
func startPrivateRegistry(t *testing.T) (*privateRegistry, sandbox.Options) {
	t.Helper()
	var tarball bytes.Buffer
	zipped := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(zipped)
	must(t, archive.WriteHeader(&tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(privateManifest))}))
	_, err := archive.Write([]byte(privateManifest))
	must(t, err)
	must(t, archive.Close())
	must(t, zipped.Close())

	registry := &privateRegistry{password: rand.Text(), tarball: tarball.Bytes()}
	address, certificate := serveTLS(t, registry)
	dir := t.TempDir()
	opts := sandbox.Options{
		Backend:         sandbox.Bubblewrap,
		Mirrors:         []string{"npm=https://" + address + "/npm"},
		CABundle:        filepath.Join(dir, "ca.pem"),
		CredentialsFile: filepath.Join(dir, "netrc"),
	}
	writeFile(t, opts.CABundle, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), 0o600)
	writeFile(t, opts.CredentialsFile, fmt.Sprintf("machine %s login referee password %s\n", address, registry.password), 0o600)
	return registry, opts
}

func TestNPMUsesALoginThatItNeverSees(t *testing.T) {
	if _, err := exec.LookPath("npm"); err != nil {
		sandboxtest.Skip(t, "npm is not installed")
	}
	registry, opts := startPrivateRegistry(t)
	files := t.TempDir()
	writeFile(t, filepath.Join(files, "package.json"), `{"name": "app", "version": "1.0.0", "dependencies": {"private": "1.0.0"}}`, 0o644)
	w := open(t, newRunner(t, opts), files)
	install := func(credentials bool, script string) result {
		cmd := shell(script)
		cmd.Registries, cmd.Credentials, cmd.Env = true, credentials, []string{"npm_config_fetch_retries=0"}
		got := run(t, w, cmd)
		equal(t, "the password in the output of "+script, strings.Contains(got.stdout+got.stderr, registry.password), false)
		return got
	}

	got := install(false, "npm install")
	equal(t, "401 without credentials: "+got.stderr, got.err != nil && strings.Contains(got.stderr, "E401"), true)

	got = install(true, "npm install --loglevel=silly >&2 && cat node_modules/private/package.json")
	equal(t, "the installed manifest: "+got.stderr, got.stdout, privateManifest)

	got = install(true, "npm cache add https://registry.yarnpkg.com/private/-/private-1.0.0.tgz")
	equal(t, "a download by yarn's name for the registry: "+got.stderr, got.err, nil)

	got = install(true, `npm publish "--${npm_config_registry#https:}:_authToken=guess"`)
	equal(t, "401 for publishing: "+got.stderr, got.err != nil && strings.Contains(got.stderr, "E401"), true)
	equal(t, "writes tried", registry.writes.Load(), 1)
	equal(t, "writes accepted", registry.accepted.Load(), 0)

	got = install(true, `env; find . "$HOME" -type f -exec cat {} +; cat "$SSL_CERT_FILE"`)
	equal(t, "reading the environment and files: "+got.stderr, got.err, nil)
}

func TestBadRegistrySettings(t *testing.T) {
	netrc := filepath.Join(t.TempDir(), "netrc")
	writeFile(t, netrc, "machine npm.example login referee\n", 0o600)
	for want, opts := range map[string]sandbox.Options{
		"REFEREE_MIRRORS":              {Mirrors: []string{"npm.example"}},
		"REFEREE_REGISTRY_CREDENTIALS": {CredentialsFile: netrc + ".missing"},
		netrc + ": line 1":             {CredentialsFile: netrc},
	} {
		opts.Backend = sandbox.None
		_, err := sandbox.New(t.Context(), opts)
		errorMentions(t, err, want)
	}
}
