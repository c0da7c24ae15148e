package mux

import (
	"bytes"
	"io"
	"net"
	"sync"
)

// Stream is a two-way flow of bytes within a Session.
type Stream struct {
	// Label is what the side that opened the stream called it.
	Label   string
	session *Session
	id      uint32

	mu      sync.Mutex
	changed sync.Cond
	unread  bytes.Buffer
	// allowance is what may still be sent; owed is what was read and not yet credited.
	allowance, owed int
	// finished and hungUp are the other side's doing, closed is this side's.
	finished, hungUp, closed bool
}

func (s *Stream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func (s *Stream) receive(k kind, size int, content []byte) (err error) {
	s.update(func() {
		switch k {
		case data:
			s.unread.Write(content)
		case credit:
			s.allowance += size
		default:
			s.finished, s.hungUp = true, k == hangUp
		}
		if s.unread.Len() > window || s.allowance > window {
			err = errProtocol
		}
	})
	return err
}

// Read gives io.EOF once the other side has finished, or the session has.
func (s *Stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	for s.unread.Len() == 0 && !s.finished && !s.closed {
		s.changed.Wait()
	}
	if s.closed {
		s.mu.Unlock()
		return 0, net.ErrClosed
	}
	n, err := s.unread.Read(p)
	var repaid int
	if s.owed += n; s.owed >= maxFrame && !s.finished {
		repaid, s.owed = s.owed, 0
	}
	s.mu.Unlock()
	if repaid > 0 {
		_ = s.session.send(credit, s.id, repaid, nil) // a dead session shows in the next Read
	}
	return n, err
}

func (s *Stream) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) {
		s.mu.Lock()
		for s.allowance == 0 && !s.hungUp && !s.closed {
			s.changed.Wait()
		}
		n, broken := min(len(p)-written, s.allowance, maxFrame), s.hungUp || s.closed
		s.allowance -= n
		s.mu.Unlock()
		if broken {
			return written, io.ErrClosedPipe
		}
		if err := s.session.send(data, s.id, n, p[written:written+n]); err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// CloseWrite tells the other side that nothing more will come.
func (s *Stream) CloseWrite() error { return s.session.send(finish, s.id, 0, nil) }

// Close ends both directions. The other side can still read what was written.
func (s *Stream) Close() error {
	var known bool
	s.update(func() { known, s.closed = s.closed || s.hungUp, true })
	if known {
		return nil
	}
	s.session.forget(s.id)
	return s.session.send(hangUp, s.id, 0, nil)
}

// Socket is a connection whose sending half can be closed alone.
type Socket interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Join copies between the stream and a socket until both are done, passing on
// each one's end of input, and closes them.
func (s *Stream) Join(socket Socket) {
	var sending sync.WaitGroup
	sending.Go(func() {
		if _, err := io.Copy(s, socket); err != nil || s.CloseWrite() != nil {
			s.finishReading()
		}
	})
	if _, err := io.Copy(socket, s); err == nil && socket.CloseWrite() == nil {
		// The socket may go on sending, for as long as someone listens.
		go func() {
			s.awaitHangUp()
			socket.Close()
		}()
	} else {
		socket.Close()
		s.Close()
	}
	sending.Wait()
	s.Close()
	socket.Close()
}

// finishReading lets Read end after what has arrived so far.
func (s *Stream) finishReading() { s.update(func() { s.finished = true }) }

func (s *Stream) awaitHangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.hungUp && !s.closed {
		s.changed.Wait()
	}
}
