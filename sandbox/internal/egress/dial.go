package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

var errBadUpstream = errors.New("the host's HTTPS_PROXY or HTTP_PROXY is not a valid URL")

// dial connects to address, through the host's own proxy if it has one.
func (p *Proxy) dial(ctx context.Context, address Address) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	upstream, err := p.policy.Upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: string(address)}})
	if err != nil {
		return nil, errBadUpstream
	}
	if upstream == nil {
		return p.dialDirect(ctx, address)
	}

	var conn net.Conn
	switch upstream.Scheme {
	case "http":
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", string(addressOf(upstream)))
	case "https":
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", string(addressOf(upstream)))
	default:
		err = fmt.Errorf("the host's HTTPS_PROXY is a %s proxy; use an http or https one", upstream.Scheme)
	}
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	if err := requestTunnel(conn, address, upstream.User); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func requestTunnel(conn net.Conn, address Address, user *url.Userinfo) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: string(address)}, Host: string(address), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// Buffering loses nothing: a registry does not speak before it is spoken to.
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the host's own proxy answered %s", response.Status)
	}
	return nil
}

// describe leaves out the addresses of the host's resolver and proxy, since the
// text reaches the payload and its log.
func describe(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "no such host"
		}
		return "the name lookup failed"
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "its certificate is from an unknown authority; add that to REFEREE_CA_BUNDLE"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}
