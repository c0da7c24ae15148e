package egress

import (
	"context"
	"errors"
	"net/http"
	"slices"
)

const maxRedirects = 10

// redirectError is the Answer of a registry whose redirect is not followed.
type redirectError string

func (e redirectError) Error() string { return string(e) }

const (
	errRedirectLoop    redirectError = "redirected a download too many times"
	errRedirectPlain   redirectError = "redirected a download from HTTPS to plain HTTP"
	errRedirectPrivate redirectError = "redirected a download to a private address that is not in REFEREE_REGISTRIES"
)

var redirectStatuses = []int{
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

// follow makes a download, and itself follows the redirects that the client may
// not. The client thus gets that one file, and no way to its host.
func (p *Proxy) follow(r *http.Request) (*http.Response, error) {
	response, err := p.send(r)
	for hops := 0; err == nil && slices.Contains(redirectStatuses, response.StatusCode); hops++ {
		target, unreadable := response.Location()
		if unreadable != nil || parseURL(target.String()) == nil {
			break
		}
		// The client would resolve a relative one against the URL that it asked for.
		response.Header.Set("Location", target.String())
		if p.policy.admits(r.Method, addressOf(target), target.EscapedPath()) {
			break
		}
		response.Body.Close()
		switch {
		case hops == maxRedirects:
			return nil, errRedirectLoop
		case r.URL.Scheme == "https" && target.Scheme != "https":
			return nil, errRedirectPlain
		}
		r = r.Clone(r.Context())
		r.URL, r.URL.User, r.Host = target, nil, ""
		reduceToDownload(r)
		if response, err = p.sendToUnlisted(r); errors.Is(err, errNotPublic) {
			return nil, errRedirectPrivate
		}
	}
	return response, err
}

// sendToUnlisted is send for a host that the operator has not named.
func (p *Proxy) sendToUnlisted(r *http.Request) (*http.Response, error) {
	if upstream, _ := p.policy.Upstream(r); upstream != nil && p.seemsPrivate(r.Context(), addressOf(r.URL)) {
		return nil, errNotPublic
	}
	response, err := p.send(r)
	if err == nil {
		response.Header.Del("Set-Cookie") // the client would keep it for the registry
	}
	return response, err
}

// seemsPrivate is the check that is left where the host's own proxy dials. A
// host behind one often cannot resolve public names, so no answer passes.
func (p *Proxy) seemsPrivate(ctx context.Context, address Address) bool {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	host, _ := address.split()
	ips, _ := p.network.resolve(ctx, host)
	return len(slices.DeleteFunc(ips, isPublic)) > 0
}
