package db_test

import (
	"crypto/rand"
	"net"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcp-referee/mcp-referee/app/internal/store/db"
	"github.com/mcp-referee/mcp-referee/app/internal/store/db/dbtest"
)

func TestAConnectionGivesUpOnAServerThatHasVanished(t *testing.T) {
	f := dbtest.Fixture{T: t}
	config, err := db.ParsePostgresURL("postgres://127.0.0.1/referee")
	f.Must(err)
	dial := func(network, address string) syscall.RawConn {
		server, err := net.Listen(network, address)
		f.Must(err)
		t.Cleanup(func() { _ = server.Close() })
		conn, err := config.ConnConfig.DialFunc(t.Context(), network, server.Addr().String())
		f.Must(err)
		t.Cleanup(func() { _ = conn.Close() })
		raw, err := conn.(syscall.Conn).SyscallConn()
		f.Must(err)
		return raw
	}
	dial("unix", "@referee-test-"+rand.Text()) // It has no such option.
	f.Must(dial("tcp", "127.0.0.1:0").Control(func(fd uintptr) {
		if milliseconds, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT); milliseconds != 20_000 {
			t.Errorf("got %d, %v", milliseconds, err)
		}
	}))
}
