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
	"time"
)

// Authority lets a Proxy end TLS for a fixed set of registries. Its own key is
// dropped once their certificates are signed.
type Authority struct {
	// PEM is the certificate that clients have to trust.
	PEM     []byte
	servers map[Address]*tls.Config
}

// NewAuthority makes an authority that is valid for these hosts only.
func NewAuthority(addresses []Address) (*Authority, error) {
	template := certificateFor("MCP Referee registry proxy authority")
	template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
	constrain(template, addresses)
	root, err := sign(template, nil)
	if err != nil {
		return nil, fmt.Errorf("make the proxy's certificate authority: %w", err)
	}
	a := &Authority{
		PEM:     pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw}),
		servers: map[Address]*tls.Config{},
	}
	for _, address := range addresses {
		template := certificateFor("MCP Referee registry proxy")
		template.KeyUsage, template.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
		host, _ := address.split()
		if ip, err := netip.ParseAddr(host); err == nil {
			template.IPAddresses = []net.IP{ip.AsSlice()}
		} else {
			template.DNSNames = []string{host}
		}
		leaf, err := sign(template, root)
		if err != nil {
			return nil, fmt.Errorf("make the proxy's certificate for %s: %w", address, err)
		}
		a.servers[address] = &tls.Config{Certificates: []tls.Certificate{*leaf}, NextProtos: []string{"http/1.1"}}
	}
	return a, nil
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

func constrain(ca *x509.Certificate, addresses []Address) {
	ca.PermittedDNSDomainsCritical = true
	for _, address := range addresses {
		host, _ := address.split()
		if ip, err := netip.ParseAddr(host); err == nil {
			ca.PermittedIPRanges = append(ca.PermittedIPRanges, &net.IPNet{IP: ip.AsSlice(), Mask: net.CIDRMask(ip.BitLen(), ip.BitLen())})
		} else {
			ca.PermittedDNSDomains = append(ca.PermittedDNSDomains, host)
		}
	}
	// A kind of name with no constraint would be permitted in full.
	if ca.PermittedDNSDomains == nil {
		ca.PermittedDNSDomains = []string{"invalid"}
	}
	if ca.PermittedIPRanges == nil {
		ca.PermittedIPRanges = []*net.IPNet{{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(32, 32)}}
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
