package db

import (
	"crypto/rand"
	"net"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAConnectionGivesUpOnAServerThatHasVanished(t *testing.T) {
	f := fixture{T: t}
	config, err := parsePostgresURL("postgres://127.0.0.1/referee")
	f.must(err)
	dial := func(network, address string) syscall.RawConn {
		server, err := net.Listen(network, address)
		f.must(err)
		t.Cleanup(func() { _ = server.Close() })
		conn, err := config.ConnConfig.DialFunc(t.Context(), network, server.Addr().String())
		f.must(err)
		t.Cleanup(func() { _ = conn.Close() })
		raw, err := conn.(syscall.Conn).SyscallConn()
		f.must(err)
		return raw
	}
	dial("unix", "@referee-test-"+rand.Text()) // It has no such option.
	f.must(dial("tcp", "127.0.0.1:0").Control(func(fd uintptr) {
		if milliseconds, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT); milliseconds != 20_000 {
			t.Errorf("got %d, %v", milliseconds, err)
		}
	}))
}
