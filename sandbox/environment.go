package sandbox

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
)

// baseEnv is what every command in a workspace starts from.
func baseEnv(path, home, tmp string) []string {
	return []string{"PATH=" + path, "HOME=" + home, "TMPDIR=" + tmp, "LANG=C.UTF-8"}
}

// hostProxyEnv is for commands that use the host's network directly.
func hostProxyEnv() []string {
	var env []string
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// registryAccess is what a command needs to install packages.
type registryAccess struct {
	extra []egress.Address
	// clients is lazy, because asking the clients takes most of a second.
	clients func() egress.Clients
	// caBundle is empty if the host has none.
	caBundle []byte
}

func newRegistryAccess(opts Options) (*registryAccess, error) {
	caFile := opts.CABundle
	access := &registryAccess{clients: sync.OnceValue(egress.HostClients)}
	for _, registry := range opts.Registries {
		address, err := egress.ParseAddress(registry)
		if err != nil {
			return nil, err
		}
		access.extra = append(access.extra, address)
	}
	if caFile == "" {
		access.caBundle = hostCABundle()
		return access, nil
	}
	var err error
	if access.caBundle, err = readCertificates(caFile); err != nil {
		return nil, fmt.Errorf("read the CA bundle: %w; name a file of PEM certificates, or none to use the host's", err)
	}
	return access, nil
}

// policy is the proxy's policy for one command. Refusals are told to notes.
func (a *registryAccess) policy(_ Command, notes io.Writer) egress.Policy {
	return egress.Policy{Allowed: slices.Concat(a.clients().Addresses(), a.extra), Upstream: http.ProxyFromEnvironment, Notes: notes}
}

// clientEnv points package clients at the registries and at caFile, if any.
func (a *registryAccess) clientEnv(caFile string) []string {
	env := a.clients().Env()
	if caFile != "" {
		for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"} {
			env = append(env, name+"="+caFile)
		}
	}
	return env
}

// writeCABundle puts the bundle in dir, once, and returns its path, or "" if
// there is no bundle.
func (a *registryAccess) writeCABundle(dir string) (string, error) {
	if len(a.caBundle) == 0 {
		return "", nil
	}
	path := filepath.Join(dir, "ca-bundle.pem")
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	return path, writePublicFile(path, a.caBundle)
}

// writePublicFile writes a file that anyone can read, whatever the umask.
func writePublicFile(path string, content []byte) error {
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}

// hostCABundle joins the host's main bundle with the one that Node adds to it.
func hostCABundle() []byte {
	var bundle []byte
	for _, path := range []string{
		os.Getenv("SSL_CERT_FILE"),
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/ca-bundle.pem",
		"/etc/ssl/cert.pem",
	} {
		if certificates, err := readCertificates(path); err == nil {
			bundle = certificates
			break
		}
	}
	if extra, err := readCertificates(os.Getenv("NODE_EXTRA_CA_CERTS")); err == nil && !bytes.Contains(bundle, extra) {
		bundle = append(bundle, extra...)
	}
	return bundle
}

// readCertificates keeps only certificates, since PEM files may hold keys too.
func readCertificates(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var certificates []byte
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	if len(certificates) == 0 {
		return nil, fmt.Errorf("%s holds no certificate", path)
	}
	return certificates, nil
}
