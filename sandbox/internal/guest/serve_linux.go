package guest

import (
	"context"
	"encoding/gob"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
	"github.com/mcp-referee/mcp-referee/sandbox/internal/mux"
)

// serve answers the caller's requests, and exits when the caller is gone.
func serve(session *mux.Session, spec Spec) {
	for {
		stream, err := session.Accept()
		if err != nil {
			syscall.Exit(1)
		}
		go func() {
			defer stream.Close()
			if port, ok := strings.CutPrefix(stream.Label, dialLabel); ok {
				serveDial(stream, port)
			} else {
				_ = gob.NewEncoder(stream).Encode(listeningPorts(spec.Proxy)) // the caller may have given up
			}
		}()
	}
}

func serveDial(stream *mux.Stream, portText string) {
	port, _ := strconv.Atoi(portText) // nothing listens on 0
	conn, err := DialLoopback(context.Background(), port)
	if err != nil {
		_, _ = stream.Write([]byte{refused})
		return
	}
	defer conn.Close()
	if _, err := stream.Write([]byte{connected}); err == nil {
		stream.Join(conn.(*net.TCPConn))
	}
}

func listeningPorts(exceptProxy bool) []int {
	const listening = "0A"
	proxyPort := netip.MustParseAddrPort(egress.GuestAddress).Port()
	ports := []int{}
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(path) // a kernel may lack IPv6
		for line := range strings.Lines(string(table)) {
			fields := strings.Fields(line)
			if len(fields) < 4 || fields[3] != listening {
				continue
			}
			_, hex, _ := strings.Cut(fields[1], ":")
			port, err := strconv.ParseUint(hex, 16, 16)
			if err == nil && (!exceptProxy || uint16(port) != proxyPort) {
				ports = append(ports, int(port))
			}
		}
	}
	return ports
}

// forward passes each connection to listener on to the caller's proxy.
func forward(listener net.Listener, session *mux.Session) {
	// The rest of the streams are the caller's to use.
	slots := make(chan struct{}, mux.MaxStreams/2)
	for {
		slots <- struct{}{}
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { <-slots }()
			defer client.Close()
			if stream, err := session.Open("proxy"); err == nil {
				stream.Join(client.(*net.TCPConn))
			}
		}()
	}
}
