package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"
)

// Authority lets a Proxy end TLS for the registries. Only commands in a sandbox
// trust it, and its key is never written anywhere.
type Authority struct {
	// PEM is the certificate that clients have to trust.
	PEM  []byte
	root *tls.Certificate

	mu      sync.Mutex
	servers map[string]*tls.Config
}

// NewAuthority makes an authority with a new key.
func NewAuthority() (*Authority, error) {
	template := certificateFor("MCP Referee registry proxy authority")
	template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
	root, err := sign(template, nil)
	if err != nil {
		return nil, fmt.Errorf("make the proxy's certificate authority: %w", err)
	}
	return &Authority{
		PEM:  pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw}),
		root: root, servers: map[string]*tls.Config{},
	}, nil
}

// server returns the settings with which to answer as an allowed host.
func (a *Authority) server(host string) (*tls.Config, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.servers[host]; known != nil {
		return known, nil
	}
	template := certificateFor("MCP Referee registry proxy")
	template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	if ip, err := netip.ParseAddr(host); err == nil {
		template.IPAddresses = []net.IP{ip.AsSlice()}
	} else {
		template.DNSNames = []string{host}
	}
	leaf, err := sign(template, a.root)
	if err != nil {
		return nil, err
	}
	a.servers[host] = &tls.Config{Certificates: []tls.Certificate{*leaf}, NextProtos: []string{"http/1.1"}}
	return a.servers[host], nil
}

// certificateFor outlasts the process, whose end is what retires the keys.
func certificateFor(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{name}},
		NotBefore:             now.Add(-24 * time.Hour),
		NotAfter:              now.AddDate(10, 0, 0),
		BasicConstraintsValid: true,
	}
}

// sign gives template a new key, and signs it with that if issuer is nil.
func sign(template *x509.Certificate, issuer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, nil
}
