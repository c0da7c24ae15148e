package sandbox

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"os"

	mozilla "golang.org/x/crypto/x509roots/fallback/bundle"
)

// TrustedCertificates returns, as PEM, the host's authorities and those in the
// operator's file, if path is not "".
func TrustedCertificates(path string) ([]byte, error) {
	if path == "" {
		return hostCABundle(), nil
	}
	added, err := readCertificates(path)
	if err != nil {
		return nil, fmt.Errorf("read the CA bundle: %w; name a file of PEM certificates, or none to trust only the host's", err)
	}
	return append(hostCABundle(), added...), nil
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
	if bundle == nil {
		bundle = mozillaRoots()
	}
	if extra, err := readCertificates(os.Getenv("NODE_EXTRA_CA_CERTS")); err == nil && !bytes.Contains(bundle, extra) {
		bundle = append(bundle, extra...)
	}
	return bundle
}

// mozillaRoots are for a host with no bundle, since ours displaces the clients' built-in roots.
func mozillaRoots() (bundle []byte) {
	for root := range mozilla.Roots() {
		if root.Constraint == nil {
			bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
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
