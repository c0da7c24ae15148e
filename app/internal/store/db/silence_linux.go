package db

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const longestSilence = 20 * time.Second

// limitSilence has the kernel end a connection whose other side has vanished, as in a failover. It would
// otherwise try for a quarter of an hour, while a job keeps its place in the pool, its worker and its leases.
func limitSilence(network, _ string, conn syscall.RawConn) error {
	if network == "unix" {
		return nil
	}
	var setting error
	err := conn.Control(func(fd uintptr) {
		setting = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(longestSilence.Milliseconds()))
	})
	return errors.Join(err, setting)
}
