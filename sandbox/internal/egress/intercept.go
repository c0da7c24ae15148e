package egress

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// tlsHandshake is the first byte that a TLS client sends.
const tlsHandshake = 0x16

// intercept plays the registry's end of a tunnel. Every request in it goes to
// address, whatever host it names.
func (p *Proxy) intercept(w http.ResponseWriter, r *http.Request, address Address) {
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	// The server forgets a connection once it is hijacked.
	defer context.AfterFunc(r.Context(), func() { client.Close() })()
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // cannot fail
	input := bufio.NewReader(io.MultiReader(bytes.NewReader(early), client))
	first, err := input.Peek(1)
	if err != nil {
		return
	}
	// Some clients tunnel plain HTTP too.
	conn, scheme := net.Conn(peekedConn{client, input}), "http"
	if first[0] == tlsHandshake {
		if conn, err = p.handshake(r.Context(), conn, address); err != nil {
			return
		}
		scheme = "https"
	}
	ServeConn(newServer(r.Context(), func(w http.ResponseWriter, r *http.Request) { p.forward(w, r, scheme, address) }), conn)
}

// ServeConn runs a server on one connection, until that ends.
func ServeConn(server *http.Server, conn net.Conn) {
	done := make(chan struct{})
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed || state == http.StateHijacked {
			close(done)
		}
	}
	_ = server.Serve(&singleListener{conn: conn}) // returns once it has taken conn
	<-done
}

func (p *Proxy) handshake(ctx context.Context, client net.Conn, address Address) (net.Conn, error) {
	host, _ := address.split()
	config, err := p.policy.Authority.server(host)
	if err != nil {
		return nil, err
	}
	conn := tls.Server(client, config)
	err = conn.HandshakeContext(ctx)
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		p.note(address, fmt.Sprintf("sandbox: a client rejected the proxy's certificate for %s; have it trust the file that SSL_CERT_FILE names", address))
	}
	return conn, err
}

type peekedConn struct {
	net.Conn
	input io.Reader
}

func (c peekedConn) Read(b []byte) (int, error) { return c.input.Read(b) }

// singleListener hands out one connection.
type singleListener struct {
	conn  net.Conn
	taken bool
}

func (l *singleListener) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *singleListener) Addr() net.Addr { return l.conn.LocalAddr() }

func (*singleListener) Close() error { return nil }
