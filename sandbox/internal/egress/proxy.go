package egress

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"
)

const (
	// maxConnections keeps one sandbox from using up this process's descriptors.
	maxConnections = 256
	maxNotes       = 20
	dialTimeout    = 30 * time.Second
)

// Policy says what a Proxy lets through.
type Policy struct {
	Allowed []Address
	// Upstream picks the host's own proxy for a request, as in http.Transport.
	Upstream func(*http.Request) (*url.URL, error)
	// Notes gets a line for each address that is refused or cannot be reached.
	Notes io.Writer
}

// Proxy is an HTTP proxy, for CONNECT and plain requests, with an allow-list.
type Proxy struct {
	policy    Policy
	server    *http.Server
	transport *http.Transport
	plain     *httputil.ReverseProxy
	cancel    context.CancelFunc

	mu     sync.Mutex
	closed bool
	noted  []Address
}

// Serve runs a proxy on listener until Close.
func Serve(listener net.Listener, policy Policy) *Proxy {
	ctx, cancel := context.WithCancel(context.Background())
	silent := log.New(io.Discard, "", 0)
	p := &Proxy{policy: policy, cancel: cancel}
	p.transport = &http.Transport{
		Proxy:              policy.Upstream,
		DialContext:        (&net.Dialer{Timeout: dialTimeout}).DialContext,
		DisableCompression: true,
	}
	p.plain = &httputil.ReverseProxy{
		Rewrite:      func(*httputil.ProxyRequest) {}, // the request names its own target
		Transport:    p.transport,
		ErrorLog:     silent,
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) { p.unreachable(w, r, addressOf(r.URL), err) },
	}
	p.server = &http.Server{
		Handler:           http.HandlerFunc(p.handle),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          silent,
	}
	go func() {
		_ = p.server.Serve(limitListener(ctx, listener, maxConnections)) // ends with Close
	}()
	return p
}

// Close drops every connection. Nothing is written to Notes after it returns.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.cancel()
	p.server.Close()
	p.transport.CloseIdleConnections()
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	isTunnel := r.Method == http.MethodConnect
	if r.URL.Host == "" || (!isTunnel && r.URL.Scheme != "http") {
		http.Error(w, "sandbox: this is a proxy; send CONNECT, or a request for an http:// URL", http.StatusBadRequest)
		return
	}
	switch address := addressOf(r.URL); {
	case !slices.Contains(p.policy.Allowed, address):
		p.refuse(w, address, http.StatusForbidden,
			fmt.Sprintf("sandbox: refused a connection to %.300q, which is not among the allowed package registries", address))
	case isTunnel:
		p.tunnel(w, r, address)
	default:
		p.plain.ServeHTTP(w, r)
	}
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request, address Address) {
	registry, err := p.dial(r.Context(), address)
	if err != nil {
		p.unreachable(w, r, address, err)
		return
	}
	defer registry.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	// The server forgets a connection once it is hijacked.
	stop := context.AfterFunc(r.Context(), func() {
		client.Close()
		registry.Close()
	})
	defer stop()

	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	if _, err := io.CopyN(registry, buffered, int64(buffered.Reader.Buffered())); err != nil {
		return
	}
	join(client, registry)
}

func (p *Proxy) unreachable(w http.ResponseWriter, r *http.Request, address Address, err error) {
	if r.Context().Err() != nil {
		w.WriteHeader(http.StatusBadGateway) // the client gave up first
		return
	}
	p.refuse(w, address, http.StatusBadGateway, fmt.Sprintf("sandbox: cannot reach the registry %s: %s", address, describe(err)))
}

// refuse also writes to Notes, because clients hide a proxy's answer.
func (p *Proxy) refuse(w http.ResponseWriter, address Address, status int, reason string) {
	p.mu.Lock()
	if !p.closed && len(p.noted) < maxNotes && !slices.Contains(p.noted, address) {
		p.noted = append(p.noted, address)
		fmt.Fprintln(p.policy.Notes, reason)
	}
	p.mu.Unlock()
	http.Error(w, reason, status)
}
