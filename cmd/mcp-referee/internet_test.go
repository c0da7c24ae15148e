package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

// storageHost is a public address that is reserved for examples. It needs no lookup.
const storageHost = "203.0.113.1"

// internet is a proxy on loopback that answers for every host itself.
type internet struct {
	// env makes it the host's own proxy. caFile has the certificate of its hosts.
	env    []string
	caFile string
}

func newInternet(t *testing.T, handler http.Handler, hosts ...string) internet {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		DNSNames: hosts, IPAddresses: []net.IP{net.ParseIP(storageHost)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	secure := httptest.NewUnstartedServer(handler)
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			handler.ServeHTTP(w, r)
			return
		}
		far, err := net.Dial("tcp", secure.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer near.Close()
			_, _ = io.Copy(near, far)
		}()
		_, _ = io.Copy(far, near)
	}))
	t.Cleanup(proxy.Close)
	dir := t.TempDir()
	write(t, dir, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	caFile := filepath.Join(dir, "ca.pem")
	return internet{[]string{"HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL, "NO_PROXY=", "no_proxy=", "REFEREE_CA_BUNDLE=" + caFile}, caFile}
}

func (i internet) with(env ...string) internet {
	i.env = append(i.env[:len(i.env):len(i.env)], env...)
	return i
}

func (i internet) referee(t *testing.T, dir string, args ...string) finished {
	t.Helper()
	cmd := program(dir, args...)
	cmd.Env = append(cmd.Env, i.env...)
	return finish(t, cmd)
}

func filesOf(contents map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, content := range contents {
		files[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	return files
}

func tarFile(t *testing.T, contents map[string]string) string {
	t.Helper()
	var file bytes.Buffer
	archive := tar.NewWriter(&file)
	must(t, archive.AddFS(filesOf(contents)))
	must(t, archive.Close())
	return file.String()
}

func gzipped(t *testing.T, content string) string {
	t.Helper()
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, err := io.WriteString(w, content)
	must(t, err)
	must(t, w.Close())
	return file.String()
}

func tarball(t *testing.T, contents map[string]string) string {
	t.Helper()
	return gzipped(t, tarFile(t, contents))
}

// zipFile adds no entries for folders, which Go's modules must not have.
func zipFile(t *testing.T, contents map[string]string) string {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		w, err := archive.Create(name)
		must(t, err)
		_, err = io.WriteString(w, contents[name])
		must(t, err)
	}
	must(t, archive.Close())
	return file.String()
}

// site serves files by host and path. A content that starts with https:// is a redirect.
type site map[string]string

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch content, ok := s[r.Host+r.URL.Path]; {
	case !ok:
		http.NotFound(w, r)
	case strings.HasPrefix(content, "https://"):
		http.Redirect(w, r, content, http.StatusFound)
	default:
		_, _ = io.WriteString(w, content)
	}
}
