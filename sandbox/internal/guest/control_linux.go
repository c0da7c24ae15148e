package guest

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/mux"
)

// maxReplyBytes bounds what is read from the first process for one request.
const maxReplyBytes = 1 << 20

// Control is the caller's end of the connection to the first process, which
// exits when this end closes.
type Control struct {
	session  *mux.Session
	messages *gob.Decoder
}

// NewControl returns both ends of a control socket.
func NewControl() (*Control, *os.File, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	return Connect(ours), theirs, nil
}

// Connect returns the Control for a first process at the other end of conn.
func Connect(conn io.ReadWriteCloser) *Control { return &Control{session: mux.New(conn, mux.Outside)} }

func socketPair() (*net.UnixConn, *os.File, error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	near, far := os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
	defer near.Close()
	conn, err := net.FileConn(near)
	if err != nil {
		far.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), far, nil
}

// Run waits for the first process, calls confine, and has spec started.
func (c *Control) Run(spec Spec, confine func() error) error {
	stream, err := c.session.Open(controlLabel)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrEnded, err)
	}
	c.messages = gob.NewDecoder(io.LimitReader(stream, maxReplyBytes))
	if err := c.awaitProgress(); err != nil {
		return err
	}
	if err := confine(); err != nil {
		return err
	}
	if err := gob.NewEncoder(stream).Encode(spec); err != nil {
		return fmt.Errorf("%w: %w", ErrEnded, err)
	}
	return c.awaitProgress()
}

// ErrEnded is wrapped by Run when the first process is gone.
var ErrEnded = errors.New("the sandbox ended before it started the command")

func (c *Control) awaitProgress() error {
	var p progress
	if err := c.messages.Decode(&p); err != nil {
		return fmt.Errorf("%w: %w", ErrEnded, err)
	}
	if p.Failure != "" {
		return notRunnableError(p.Failure)
	}
	return nil
}

// Outcome returns how the command ended, or an error if the first process died
// without saying.
func (c *Control) Outcome() (Outcome, error) {
	var outcome Outcome
	err := c.messages.Decode(&outcome)
	return outcome, err
}

// Ports returns the TCP ports on which the payload listens, in ascending order.
func (c *Control) Ports(ctx context.Context) ([]int, error) {
	var ports []int
	stream, err := c.ask(ctx, portsLabel, func(reply io.Reader) error {
		return gob.NewDecoder(io.LimitReader(reply, maxReplyBytes)).Decode(&ports)
	})
	if err != nil {
		return nil, err
	}
	stream.Close()
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

// Dial connects to a port on the sandbox's loopback.
func (c *Control) Dial(ctx context.Context, port int) (net.Conn, error) {
	var answer [1]byte
	stream, err := c.ask(ctx, dialLabel+strconv.Itoa(port), func(reply io.Reader) error {
		_, err := io.ReadFull(reply, answer[:])
		return err
	})
	if err != nil {
		return nil, err
	}
	if answer[0] != connected {
		stream.Close()
		return nil, syscall.ECONNREFUSED
	}
	return asConn(stream)
}

// ask opens a stream and reads the reply at its start.
func (c *Control) ask(ctx context.Context, label string, read func(io.Reader) error) (*mux.Stream, error) {
	stream, err := c.session.Open(label)
	if err != nil {
		return nil, fmt.Errorf("the sandbox does not answer: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { stream.Close() })
	err = read(stream)
	switch {
	case !stop():
		return nil, ctx.Err()
	case err != nil:
		stream.Close()
		return nil, fmt.Errorf("the sandbox does not answer: %w", err)
	default:
		return stream, nil
	}
}

// asConn puts a real socket in front of a stream, for its deadlines.
func asConn(stream *mux.Stream) (net.Conn, error) {
	near, file, err := socketPair()
	if err != nil {
		stream.Close()
		return nil, err
	}
	defer file.Close()
	far, err := net.FileConn(file)
	if err != nil {
		stream.Close()
		near.Close()
		return nil, err
	}
	go stream.Join(far.(*net.UnixConn))
	return near, nil
}

// Close ends the connection, with every stream on it.
func (c *Control) Close() { c.session.Close() }

// notRunnableError is the first process's own account of why it could not start the command.
type notRunnableError string

func (e notRunnableError) Error() string { return string(e) }

func (notRunnableError) Unwrap() error { return ErrNotRunnable }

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

// Listener gives the connections that the payload makes to
// egress.GuestAddress. Closing it closes the Control.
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
