// Package mcp is a wire-level client that asks a server what it offers and keeps the server's own
// bytes. It speaks both eras of the protocol, and never calls a tool, reads a resource or gets a prompt.
package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	maxMessageBytes = 16 << 20
	maxOutputBytes  = 64 << 20
	// exitGrace is how long a server may take to exit by itself once its input is closed.
	exitGrace = 300 * time.Millisecond
)

// Transport is one connection to a server.
type Transport interface {
	Send(ctx context.Context, message []byte) error
	// Receive gives the next thing that the server sent, which need not be a message. An error
	// other than the context's is final, and completes a sentence that starts "The server".
	Receive(ctx context.Context) ([]byte, error)
	// Close ends the connection, and returns what the server sent that was not yet received.
	Close() [][]byte
}

// Dial opens a connection to a fresh instance of the server. Whatever that logs goes to log.
type Dial func(ctx context.Context, log io.Writer) (Transport, error)

// Process is a running server. Close kills it.
type Process interface {
	Wait() error
	Close() error
}

type stdio struct {
	process  Process
	outgoing chan []byte
	incoming chan []byte
	// ended is why incoming was closed.
	ended error
}

// Stdio speaks to a process over its standard streams, one message a line.
func Stdio(process Process, stdin io.WriteCloser, stdout io.Reader) Transport {
	s := &stdio{process: process, outgoing: make(chan []byte, 16), incoming: make(chan []byte)}
	go func() {
		defer stdin.Close()
		for message := range s.outgoing {
			// A server that stopped reading has exited or hangs, and Receive reports either.
			_, _ = stdin.Write(append(message, '\n'))
		}
	}()
	go func() {
		defer close(s.incoming)
		s.ended = s.read(stdout)
	}()
	return s
}

func (s *stdio) read(stdout io.Reader) error {
	limited := &io.LimitedReader{R: stdout, N: maxOutputBytes}
	lines := bufio.NewScanner(limited)
	lines.Buffer(make([]byte, 64<<10), maxMessageBytes)
	for lines.Scan() {
		s.incoming <- bytes.Clone(lines.Bytes())
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return fmt.Errorf("reached the fixed limit of %d MiB for a line of stdout", maxMessageBytes>>20)
	case limited.N == 0:
		return fmt.Errorf("reached the fixed output limit of %d MiB", maxOutputBytes>>20)
	}
	return exitReason(s.process)
}

// exitReason waits for the process to end, and says how it did.
func exitReason(process Process) error {
	if err := process.Wait(); err != nil {
		return fmt.Errorf("ended (%w)", err)
	}
	return errors.New("ended (exit status 0)")
}

func (s *stdio) Send(ctx context.Context, message []byte) error {
	select {
	case s.outgoing <- message:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *stdio) Receive(ctx context.Context) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	select {
	case line, open := <-s.incoming:
		if !open {
			return nil, s.ended
		}
		return line, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stdio) Close() [][]byte {
	close(s.outgoing)
	kill := time.AfterFunc(exitGrace, func() { _ = s.process.Close() })
	defer kill.Stop()
	var rest [][]byte
	for line := range s.incoming {
		if len(rest) < maxNoiseLines {
			rest = append(rest, line)
		}
	}
	_ = s.process.Close() // Nothing can be done about a process that will not die.
	return rest
}
