// Package egress lets a sandbox with no network reach package registries, and
// nothing else, through an HTTP proxy on the host.
package egress

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Address is "host:port", in lower case.
type Address string

// ParseAddress reads "host" (port 443), "host:port", or an http or https URL.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u := parseURL(text)
	if u == nil || strings.ContainsAny(u.Host, "*,") {
		// Only what follows the last @ is sure to hold no password.
		shown := strings.TrimPrefix(text[strings.LastIndex(text, "@")+1:], "https://")
		return "", errors.New("cannot allow the registry " + strconv.Quote(shown) + "; give one host, host:port, or http or https URL, with no wildcard")
	}
	return addressOf(u), nil
}

func addressOf(u *url.URL) Address {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return Address(net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port)))
}

// parseURL returns an http or https URL without the parts that may hold
// credentials, or nil.
func parseURL(text string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "443"), 10, 16); err != nil || port == 0 {
		return nil
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
}

func (a Address) split() (host, port string) {
	host, port, _ = net.SplitHostPort(string(a)) // a malformed one has no host to reach
	return host, port
}

// isLoopback goes by the name alone, which no resolver can change.
func (a Address) isLoopback() bool {
	host, _ := a.split()
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && ip.IsLoopback())
}
