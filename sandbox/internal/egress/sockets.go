package egress

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
)

// GuestAddress is where a command finds the proxy, on its own loopback.
const GuestAddress = "127.0.0.1:3128"

// ListenUnix listens on a unix socket, and leaves removing it to the caller.
// The path may be longer than a socket's address can be. It needs Linux.
func ListenUnix(path string) (net.Listener, error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	short := fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: short})
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", path, err)
	}
	listener.SetUnlinkOnClose(false)
	return listener, nil
}

// Forward joins each connection to listener with one to a unix socket. It is
// the proxy's end inside the sandbox, and returns when listener fails.
func Forward(listener net.Listener, socket string) {
	defer listener.Close()
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			proxy, err := net.Dial("unix", socket)
			if err != nil {
				return
			}
			defer proxy.Close()
			join(client, proxy)
		}()
	}
}

type halfCloser interface{ CloseWrite() error }

// join copies both ways until both are done, passing on each side's end of input.
func join(a, b net.Conn) {
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(halfCloser); err != nil || !ok || half.CloseWrite() != nil {
			to.Close()
			from.Close()
		}
	}
	var passing sync.WaitGroup
	passing.Go(func() { pass(a, b) })
	pass(b, a)
	passing.Wait()
}

// limitedListener makes connections wait while too many are open.
type limitedListener struct {
	net.Listener
	stopped <-chan struct{}
	slots   chan struct{}
}

func limitListener(ctx context.Context, listener net.Listener, connections int) net.Listener {
	return limitedListener{listener, ctx.Done(), make(chan struct{}, connections)}
}

func (l limitedListener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.stopped:
		return nil, net.ErrClosed
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.slots
		return nil, err
	}
	return &limitedConn{conn, sync.OnceFunc(func() { <-l.slots })}, nil
}

type limitedConn struct {
	net.Conn
	freeSlot func()
}

func (c *limitedConn) Close() error {
	defer c.freeSlot()
	return c.Conn.Close()
}

func (c *limitedConn) CloseWrite() error {
	if half, ok := c.Conn.(halfCloser); ok {
		return half.CloseWrite()
	}
	return c.Close()
}
