package egress

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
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
	// Allowed are the operator's registries, which may be at any IP address.
	Allowed []Address
	// Public are allowed too, but only at public IP addresses.
	Public []Address
	// Logins are added to downloads from allowed registries.
	Logins Logins
	// Aliases name the registry that answers in place of an allowed one.
	Aliases map[Address]*url.URL
	// Authority has a certificate for each address in Logins and Aliases.
	Authority *Authority
	// Roots verifies the registries whose TLS the proxy ends. Nil means the system's.
	Roots *x509.CertPool
	// Upstream picks the host's own proxy for a request, as in http.Transport.
	Upstream func(*http.Request) (*url.URL, error)
	// Notes gets a line for each address that is refused or cannot be reached.
	Notes io.Writer
}

// Proxy is an HTTP proxy, for CONNECT and plain requests, with an allow-list.
type Proxy struct {
	policy  Policy
	network network
	server  *http.Server
	// direct dials registries itself, and relayed asks the host's own proxy.
	direct, relayed *http.Transport
	cancel          context.CancelFunc

	mu     sync.Mutex
	closed bool
	noted  []Address
}

var silent = log.New(io.Discard, "", 0)

// Serve runs a proxy on listener until Close.
func Serve(listener net.Listener, policy Policy) *Proxy {
	return serveOn(hostNetwork, listener, policy)
}

func serveOn(network network, listener net.Listener, policy Policy) *Proxy {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{policy: policy, network: network, cancel: cancel}
	p.direct, p.relayed = newTransport(policy.Roots), newTransport(policy.Roots)
	p.direct.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		return p.dialDirect(ctx, Address(strings.ToLower(address)))
	}
	p.relayed.Proxy = policy.Upstream
	p.server = newServer(ctx, p.handle)
	go func() {
		_ = p.server.Serve(limitListener(ctx, listener, maxConnections)) // ends with Close
	}()
	return p
}

func newServer(ctx context.Context, handler http.HandlerFunc) *http.Server {
	return &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          silent,
	}
}

// Close drops every connection. Nothing is written to Notes after it returns.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.cancel()
	p.server.Close()
	p.direct.CloseIdleConnections()
	p.relayed.CloseIdleConnections()
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	isTunnel := r.Method == http.MethodConnect
	if r.URL.Host == "" || (!isTunnel && r.URL.Scheme != "http") {
		http.Error(w, "sandbox: this is a proxy; send CONNECT, or a request for an http:// URL", http.StatusBadRequest)
		return
	}
	switch address := addressOf(r.URL); {
	case !slices.Contains(p.policy.Allowed, address) && !slices.Contains(p.policy.Public, address):
		p.refuse(w, address, http.StatusForbidden,
			fmt.Sprintf("sandbox: refused a connection to %.300q, which is not among the allowed package registries", address))
	case !isTunnel:
		p.forward(w, r, "http", address)
	case p.intercepts(address):
		p.intercept(w, r, address)
	default:
		p.tunnel(w, r, address)
	}
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request, address Address) {
	registry, err := p.dial(r.Context(), address)
	if err != nil {
		p.unreachable(w, r, address, err)
		return
	}
	defer registry.Close()
	stop := context.AfterFunc(r.Context(), func() { registry.Close() })
	defer stop()
	establish(w, r, func(client net.Conn, early []byte) {
		if _, err := registry.Write(early); err == nil {
			join(client, registry)
		}
	})
}

// establish accepts a CONNECT request, and lends use the connection and what
// the client has already sent on it.
func establish(w http.ResponseWriter, r *http.Request, use func(client net.Conn, early []byte)) {
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	// The server forgets a connection once it is hijacked.
	stop := context.AfterFunc(r.Context(), func() { client.Close() })
	defer stop()

	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // cannot fail
	use(client, early)
}

func (p *Proxy) unreachable(w http.ResponseWriter, r *http.Request, address Address, err error) {
	switch {
	case r.Context().Err() != nil:
		w.WriteHeader(http.StatusBadGateway) // the client gave up first
	case errors.Is(err, errNotPublic):
		p.refuse(w, address, http.StatusForbidden,
			fmt.Sprintf("sandbox: refused a connection to %q, which resolves to a private address; if that is meant, add it to REFEREE_REGISTRIES", address))
	default:
		// An error may quote what the registry sent, and that may quote the request.
		cause := p.policy.Logins[address].redact(describe(err))
		p.refuse(w, address, http.StatusBadGateway, fmt.Sprintf("sandbox: cannot reach the registry %s: %s", address, cause))
	}
}

// refuse also writes to Notes, because clients hide a proxy's answer.
func (p *Proxy) refuse(w http.ResponseWriter, address Address, status int, reason string) {
	p.note(address, reason)
	http.Error(w, reason, status)
}

func (p *Proxy) note(address Address, line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed && len(p.noted) < maxNotes && !slices.Contains(p.noted, address) {
		p.noted = append(p.noted, address)
		fmt.Fprintln(p.policy.Notes, line)
	}
}
