package guest

import (
	"fmt"
	"io"
	"net"
)

// Streams opens the payload's standard input, output and error in a container.
// It is for the confine function of Run.
func (c *Control) Streams() (std [3]io.ReadWriteCloser, err error) {
	for i := range std {
		if std[i], err = c.session.Open("standard stream"); err != nil {
			return std, fmt.Errorf("%w: %w", ErrEnded, err)
		}
	}
	return std, nil
}

// Listener gives the connections that a container's payload makes to
// ProxyAddress. Closing it closes the Control.
func (c *Control) Listener() net.Listener { return listener{c} }

type listener struct{ control *Control }

func (l listener) Accept() (net.Conn, error) {
	stream, err := l.control.session.Accept()
	if err != nil {
		return nil, err
	}
	return asConn(stream)
}

func (l listener) Close() error {
	l.control.Close()
	return nil
}

func (listener) Addr() net.Addr { return &net.UnixAddr{Net: "unix", Name: "sandbox"} }
