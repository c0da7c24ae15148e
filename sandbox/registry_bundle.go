package sandbox

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// loadCABundle reads the operator's bundle, or the host's if path is "".
func loadCABundle(path string) ([]byte, error) {
	if path == "" {
		return hostCABundle(), nil
	}
	bundle, err := readCertificates(path)
	if err != nil {
		return nil, fmt.Errorf("read the CA bundle: %w; name a file of PEM certificates, or none to use the host's", err)
	}
	return bundle, nil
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
