package mux

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
)

func pair(t *testing.T) (outside, inside *Session) {
	near, far := net.Pipe()
	outside, inside = New(near, Outside), New(far, Inside)
	t.Cleanup(outside.Close)
	return outside, inside
}

func connect(t *testing.T, from, to *Session) (opened, accepted *Stream) {
	t.Helper()
	opened, openErr := from.Open("label")
	accepted, acceptErr := to.Accept()
	if err := errors.Join(openErr, acceptErr); err != nil || accepted.Label != "label" {
		t.Fatalf("got %+v, %v, want the stream with its label", accepted, err)
	}
	return opened, accepted
}

func TestAStalledStreamHoldsUpNoOther(t *testing.T) {
	outside, inside := pair(t)
	content := bytes.Repeat([]byte("content"), window)
	stalled, ignored := connect(t, outside, inside)
	var writers sync.WaitGroup
	writers.Go(func() {
		if n, err := stalled.Write(content); err == nil || n > window {
			t.Errorf("wrote %d bytes that nobody read, with %v", n, err)
		}
	})

	sender, receiver := connect(t, inside, outside)
	writers.Go(func() {
		if _, err := sender.Write(content); errors.Join(err, sender.CloseWrite()) != nil {
			t.Errorf("write: %v", err)
		}
	})
	if got, err := io.ReadAll(receiver); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes and %v, want %d", len(got), err, len(content))
	}
	ignored.Close()
	writers.Wait()
}

func TestWhatArrivedOutlivesTheSession(t *testing.T) {
	outside, inside := pair(t)
	reader, writer := connect(t, outside, inside)
	if _, err := writer.Write([]byte("last words")); err != nil {
		t.Fatal(err)
	}
	inside.Close()
	if got, err := io.ReadAll(reader); err != nil || string(got) != "last words" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := outside.Open(""); err == nil {
		t.Error("opened a stream in a session that has ended")
	}
}

func TestAPeerThatBreaksTheRulesIsCutOff(t *testing.T) {
	for name, next := range map[string]func(peer *Session, id uint32) error{
		"data beyond the window": func(peer *Session, id uint32) error { return peer.send(data, id, maxFrame, make([]byte, maxFrame)) },
		"a huge frame":           func(peer *Session, id uint32) error { return peer.send(data, id, 1<<30, nil) },
		"unearned credit":        func(peer *Session, id uint32) error { return peer.send(credit, id, 1, nil) },
		"an unknown kind":        func(peer *Session, id uint32) error { return peer.send(hangUp+1, id, 0, nil) },
		"endless streams": func(peer *Session, _ uint32) error {
			stream, err := peer.Open("")
			if err != nil {
				return err
			}
			return stream.Close()
		},
	} {
		outside, inside := pair(t)
		stream, _ := connect(t, inside, outside)
		var err error
		for sent := 0; err == nil && sent < 2*MaxStreams; sent++ {
			err = next(inside, stream.id)
		}
		if err == nil {
			t.Errorf("%s was tolerated", name)
		}
	}
}
