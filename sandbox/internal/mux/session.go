// Package mux carries many streams over one connection. Each stream has its own
// flow control, and the memory that a hostile peer can tie up is bounded.
package mux

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
)

const (
	// window is how much of a stream may be on its way or unread.
	window = 128 << 10
	// maxFrame keeps one stream from holding up the others.
	maxFrame = 32 << 10
	// MaxStreams bounds the streams that are open at once.
	MaxStreams = 512
)

// A frame is a kind, a stream's id, a size, and for open and data that many bytes.
type kind byte

const (
	open   kind = iota // with the stream's label
	data               // with content
	credit             // size more bytes may be sent
	finish             // nothing more will be sent
	hangUp             // nothing more will be sent or read
)

const headerBytes = 9

var errProtocol = errors.New("the other end broke the protocol")

// Side tells the two ends of a session apart.
type Side uint32

// The two sides.
const (
	Outside Side = iota
	Inside
)

// Session is one end of a connection. It is safe for concurrent use.
type Session struct {
	conn     io.ReadWriteCloser
	side     Side
	sending  sync.Mutex
	incoming chan *Stream
	done     chan struct{}

	mu      sync.Mutex
	streams map[uint32]*Stream // nil once the session has ended
	lastID  uint32
}

// New starts a session, which lasts until conn fails or Close is called.
func New(conn io.ReadWriteCloser, side Side) *Session {
	s := &Session{
		conn: conn, side: side, lastID: uint32(side),
		incoming: make(chan *Stream, MaxStreams), done: make(chan struct{}), streams: map[uint32]*Stream{},
	}
	go func() {
		defer s.Close()
		for frames := bufio.NewReaderSize(conn, 2*maxFrame); ; {
			if s.receive(frames) != nil {
				return
			}
		}
	}()
	return s
}

// Open starts a stream. The other side sees the label.
func (s *Session) Open(label string) (*Stream, error) {
	s.mu.Lock()
	s.lastID += 2
	id := s.lastID
	s.mu.Unlock()
	stream, err := s.add(id, label)
	if err != nil {
		return nil, err
	}
	return stream, s.send(open, id, len(label), []byte(label))
}

// Accept returns the next stream that the other side opened.
func (s *Session) Accept() (*Stream, error) {
	select {
	case stream := <-s.incoming:
		return stream, nil
	case <-s.done:
		return nil, net.ErrClosed
	}
}

// Close ends the session. What a stream has already received can still be read.
func (s *Session) Close() {
	s.mu.Lock()
	streams := s.streams
	s.streams = nil
	s.mu.Unlock()
	if streams == nil {
		return
	}
	s.conn.Close()
	close(s.done)
	for _, stream := range streams {
		stream.update(func() { stream.finished, stream.hungUp = true, true })
	}
}

func (s *Session) add(id uint32, label string) (*Stream, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.streams == nil:
		return nil, net.ErrClosed
	case s.streams[id] != nil:
		return nil, errProtocol
	case len(s.streams) >= MaxStreams:
		return nil, errors.New("too many connections are open; close some")
	}
	stream := &Stream{Label: label, session: s, id: id, allowance: window}
	stream.changed.L = &stream.mu
	s.streams[id] = stream
	return stream, nil
}

func (s *Session) forget(id uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.streams, id)
}

func (s *Session) send(k kind, id uint32, size int, content []byte) error {
	frame := append(make([]byte, 0, headerBytes+len(content)), byte(k))
	frame = binary.BigEndian.AppendUint32(frame, id)
	frame = binary.BigEndian.AppendUint32(frame, uint32(size))
	s.sending.Lock()
	defer s.sending.Unlock()
	_, err := s.conn.Write(append(frame, content...))
	return err
}

// receive handles one frame. It never sends or waits for a stream's reader, so
// two sessions cannot block each other.
func (s *Session) receive(frames io.Reader) error {
	var header [headerBytes]byte
	if _, err := io.ReadFull(frames, header[:]); err != nil {
		return err
	}
	k, id, size := kind(header[0]), binary.BigEndian.Uint32(header[1:]), binary.BigEndian.Uint32(header[5:])
	if k > hangUp || size > window {
		return errProtocol
	}
	var content []byte
	if k == open || k == data {
		content = make([]byte, size)
		if _, err := io.ReadFull(frames, content); err != nil {
			return err
		}
	}
	if k == open {
		return s.offer(id, string(content))
	}

	s.mu.Lock()
	stream := s.streams[id]
	s.mu.Unlock()
	if stream == nil {
		return nil // closed here while the frame was on its way
	}
	if k == hangUp {
		s.forget(id)
	}
	return stream.receive(k, int(size), content)
}

func (s *Session) offer(id uint32, label string) error {
	if Side(id%2) == s.side {
		return errProtocol
	}
	stream, err := s.add(id, label)
	if err != nil {
		return err
	}
	select {
	case s.incoming <- stream:
		return nil
	default:
		return errProtocol
	}
}
