package egress

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"
)

func newTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: dialTimeout,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}
}

// forward passes one request to the registry at address, or to its alias. A
// redirect goes back to the client, so that its target is judged afresh.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, scheme string, address Address) {
	if r.Method == http.MethodConnect || r.URL.Opaque != "" {
		http.Error(w, "sandbox: this is a registry; send a request for a path", http.StatusBadRequest)
		return
	}
	registry, alias := origin(scheme, address), p.policy.Aliases[address]
	if alias != nil {
		registry, address = alias, addressOf(alias)
	}
	upstream, err := p.policy.Upstream(&http.Request{URL: registry})
	if err != nil {
		p.unreachable(w, r, address, errBadUpstream)
		return
	}
	transport := p.direct
	if upstream != nil {
		transport = p.relayed
	}
	login, hasLogin := p.policy.Logins[address]
	confidential := registry.Scheme == "https" || (address.isLoopback() && upstream == nil)
	download := r.Method == http.MethodGet || r.Method == http.MethodHead
	logIn := hasLogin && download && confidential
	if hasLogin && !confidential {
		p.note(address, fmt.Sprintf("sandbox: the login for %s is not sent over plain HTTP; use an https URL", address))
	}

	proxy := httputil.ReverseProxy{
		Transport: transport,
		ErrorLog:  silent,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.SetURL(registry) // also pins the Host header
			request.Out.Header.Del("Connection")
			request.Out.Header.Del("Upgrade")
			if alias != nil {
				request.Out.Header.Del("Authorization") // it was meant for another host
			}
			if logIn {
				authorize(request.Out, login)
			}
		},
		ModifyResponse: func(response *http.Response) error {
			if location, err := response.Location(); alias != nil && err == nil {
				response.Header.Set("Location", location.String()) // a relative one would get the alias's path twice
			}
			if logIn {
				conceal(response.Header, login)
			}
			if logIn && response.StatusCode == http.StatusUnauthorized {
				p.note(address, fmt.Sprintf("sandbox: the registry %s rejected its login; correct it in the file that REFEREE_REGISTRY_CREDENTIALS names", address))
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) { p.unreachable(w, r, address, err) },
	}
	proxy.ServeHTTP(w, r)
}

// origin leaves out a default port, as clients do: registries build URLs from
// the Host header.
func origin(scheme string, address Address) *url.URL {
	defaultPort := ":443"
	if scheme == "http" {
		defaultPort = ":80"
	}
	return &url.URL{Scheme: scheme, Host: strings.TrimSuffix(string(address), defaultPort)}
}

// authorize adds the login, and removes what could make a registry take the
// request for a write, or for one to another site.
func authorize(request *http.Request, login Login) {
	for name := range request.Header {
		if !downloadHeaders[name] {
			delete(request.Header, name)
		}
	}
	request.Body, request.ContentLength, request.TransferEncoding, request.Trailer = nil, 0, nil, nil
	request.Header.Set("Authorization", login.header())
}

var downloadHeaders = map[string]bool{
	"Accept": true, "Accept-Encoding": true, "Cache-Control": true, "If-Modified-Since": true,
	"If-None-Match": true, "If-Range": true, "Range": true, "User-Agent": true,
}

// conceal removes an echo of the login, and cookies, which could stand in for it.
func conceal(header http.Header, login Login) {
	header.Del("Set-Cookie")
	for name, values := range header {
		if text := strings.Join(values, "\n"); login.redact(text) != text {
			delete(header, name)
		}
	}
}
