package gh

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

// Site is github.com or an Enterprise Server, and the way to reach it.
type Site struct {
	web, api *url.URL
	network  http.RoundTripper
}

// NewSite makes no request. caBundle, if set, is a file of certificates to trust beside the host's.
func NewSite(address, caBundle string) (site Site, err error) {
	if site.web, site.api, err = addresses(address); err != nil {
		return Site{}, err
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	if caBundle != "" {
		bundle, err := sandbox.TrustedCertificates(caBundle)
		if err != nil {
			return Site{}, fmt.Errorf("the CA bundle %s is not a readable file of PEM certificates", caBundle)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(bundle)
		base.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	site.network = base
	return site, nil
}

// addresses come from the operator's setting alone, never from a payload.
func addresses(setting string) (web, api *url.URL, err error) {
	web, err = url.Parse(strings.TrimRight(setting, "/"))
	if err != nil || web.Host == "" || web.User != nil || web.Path != "" || web.RawQuery != "" {
		return nil, nil, fmt.Errorf("the GitHub URL must be a scheme and a host alone, such as https://github.example.com")
	}
	if web.Scheme != "https" && (web.Scheme != "http" || !IsLoopback(web)) {
		return nil, nil, fmt.Errorf("the GitHub URL %s must start with https://, since tokens are sent to it; http is for loopback only", web)
	}
	if isCloud(web) {
		return web, &url.URL{Scheme: web.Scheme, Host: "api." + strings.ToLower(web.Host), Path: "/"}, nil
	}
	return web, &url.URL{Scheme: web.Scheme, Host: web.Host, Path: "/api/v3/"}, nil
}

func isCloud(web *url.URL) bool {
	host := strings.ToLower(web.Host)
	return host == "github.com" || strings.HasSuffix(host, ".ghe.com")
}

// IsLoopback reports whether a URL names the machine that opens it.
func IsLoopback(address *url.URL) bool {
	return strings.EqualFold(address.Hostname(), "localhost") || net.ParseIP(address.Hostname()).IsLoopback()
}

// URL is the site's address, without a trailing slash.
func (s Site) URL() string { return s.web.String() }

// CheckReach says why the site cannot deliver webhooks to an address, as far as its name tells.
func (s Site) CheckReach(address *url.URL) error {
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	ip := net.ParseIP(host)
	local := ip.IsLoopback() || ip.IsUnspecified() || strings.HasSuffix("."+host, ".localhost")
	private := ip.IsPrivate() || ip.IsLinkLocalUnicast() || ip == nil && !strings.Contains(host, ".") ||
		strings.HasSuffix(host, ".local") || strings.HasSuffix(host, ".internal")
	switch {
	case local && !IsLoopback(s.web):
		return fmt.Errorf("GitHub cannot send webhooks to %s, which only this machine can reach", host)
	case private && isCloud(s.web):
		return fmt.Errorf("GitHub cannot send webhooks to %s, which is on a private network", host)
	}
	return nil
}

func (s Site) client(authenticated http.RoundTripper) *github.Client {
	client := github.NewClient(&http.Client{Transport: timeLimited{authenticated, requestTimeout}, CheckRedirect: keepMethod})
	client.BaseURL, client.UploadURL, client.UserAgent = s.api, s.api, "mcp-referee"
	return client
}
