package guest

import (
	"context"
	"net"
	"strconv"
)

// DialLoopback connects to a port on this network's loopback: IPv4, else IPv6.
func DialLoopback(ctx context.Context, port int) (net.Conn, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		if conn, err := dialer.DialContext(ctx, "tcp", "[::1]:"+strconv.Itoa(port)); err == nil {
			return conn, nil
		}
	}
	return conn, err
}
