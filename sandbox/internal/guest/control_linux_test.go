package guest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tunnels gives a Control whose first process is this one, and a function that opens a tunnel and gives both its ends.
func tunnels(t *testing.T) (*Control, func() (outside, inside net.Conn)) {
	near, file, err := SocketPair()
	must(t, err)
	far, err := asConn(file)
	must(t, err)
	go new(firstProcess).serve(far)
	control, err := Connect(near)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = errors.Join(control.Close(), listener.Close()) })
	return control, func() (outside, inside net.Conn) {
		dialing, cancel := context.WithCancel(t.Context())
		defer cancel() // which must not end the connection
		outside, err := control.Dial(dialing, listener.Addr().(*net.TCPAddr).Port)
		must(t, err)
		inside, err = listener.Accept()
		must(t, err)
		t.Cleanup(func() { _ = errors.Join(outside.Close(), inside.Close()) })
		return outside, inside
	}
}

// pass sends content and then the end of input.
func pass(t *testing.T, from, to net.Conn, content []byte) {
	t.Helper()
	sent := make(chan error, 1)
	go func() {
		_, err := from.Write(content)
		sent <- errors.Join(err, from.(interface{ CloseWrite() error }).CloseWrite())
	}()
	got, err := io.ReadAll(to)
	if must(t, errors.Join(err, <-sent)); !bytes.Equal(got, content) {
		t.Errorf("got %d bytes, want %d", len(got), len(content))
	}
}

// flood writes until that fails.
func flood(conn net.Conn, total chan<- int) {
	written, block := 0, make([]byte, window)
	for err := error(nil); err == nil; {
		var n int
		n, err = conn.Write(block)
		written += n
	}
	total <- written
}

func TestStalledTunnelsHoldUpNoOther(t *testing.T) {
	_, open := tunnels(t)
	const pairs, socketBuffers = 10, 32 << 20
	totals := make(chan int)
	var ignored []net.Conn
	for range pairs {
		sender, inside := open()
		outside, insideSender := open()
		go flood(sender, totals)
		go flood(insideSender, totals)
		ignored = append(ignored, inside, outside)
	}
	outside, inside := open()
	content := bytes.Repeat([]byte("content"), 8*window)
	pass(t, outside, inside, content)
	pass(t, inside, outside, content)

	for _, conn := range ignored {
		conn.Close()
		if written := <-totals; written > socketBuffers {
			t.Errorf("wrote %d bytes that nobody read", written)
		}
	}
}

func TestTheSandboxMayFinishSendingFirst(t *testing.T) {
	_, open := tunnels(t)
	outside, inside := open()
	pass(t, inside, outside, []byte("question"))
	pass(t, outside, inside, []byte("answer"))
}

func TestWhatArrivedOutlivesTheConnection(t *testing.T) {
	control, open := tunnels(t)
	outside, inside := open()
	_, err := inside.Write([]byte("last words"))
	must(t, err)
	_, err = outside.Read(make([]byte, len("last ")))
	must(t, errors.Join(err, control.Close()))
	if got, err := io.ReadAll(outside); err != nil || string(got) != "words" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := control.Ports(t.Context()); err == nil {
		t.Error("a request was answered after the end")
	}
}

func TestAPeerThatBreaksTheRulesIsCutOff(t *testing.T) {
	const settings = "\x00\x00\x00\x04\x00\x00\x00\x00\x00"
	for name, frame := range map[string]string{
		"a huge frame":        "\xff\xff\xff\x00\x00\x00\x00\x00\x01",
		"unearned credit":     "\x00\x00\x04\x08\x00\x00\x00\x00\x00\x7f\xff\xff\xff",
		"data of no request":  "\x00\x00\x01\x00\x00\x00\x00\x00\x09x",
		"a stream of its own": "\x00\x00\x04\x05\x04\x00\x00\x00\x01\x00\x00\x00\x02",
	} {
		t.Run(name, func(t *testing.T) {
			near, peer, err := SocketPair()
			must(t, err)
			defer peer.Close()
			control, err := Connect(near)
			must(t, err)
			_, err = peer.WriteString(settings + frame)
			must(t, err)
			if _, err := control.Ports(t.Context()); err == nil {
				t.Error("it was tolerated")
			}
		})
	}
}
