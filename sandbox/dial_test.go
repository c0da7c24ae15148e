package sandbox_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox"
)

// echo serves each address that the system has, prints their ports, and ends
// with its input. It answers once a client has finished sending.
func echo(addresses []string) error {
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			continue
		}
		fmt.Print(listener.Addr().(*net.TCPAddr).Port, " ")
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go func() {
					defer conn.Close()
					if content, err := io.ReadAll(conn); err == nil {
						_, _ = conn.Write(content) // the client compares
					}
				}()
			}
		}()
	}
	fmt.Println()
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func exchange(t *testing.T, p *sandbox.Process, port int) error {
	conn, err := p.Dial(t.Context(), port)
	if err != nil {
		return err
	}
	defer conn.Close()
	sent := bytes.Repeat([]byte(rand.Text()), 20_000)
	if _, err := conn.Write(sent); err != nil {
		return err
	}
	if err := conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
		return err
	}
	got, err := io.ReadAll(conn)
	if err == nil && !bytes.Equal(got, sent) {
		err = fmt.Errorf("sent %d bytes and got %d others", len(sent), len(got))
	}
	return err
}

func TestPortsAndDial(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend sandbox.Backend) {
		cmd := role("echo", "127.0.0.1:0", "[::1]:0", "127.0.0.1:0")
		cmd.Registries = true // the proxy's port is not the command's
		p := starter(open(t, newRunner(t, sandbox.Options{Backend: backend}), filesWithSelf(t)).Start).process(t, cmd)
		var listening []int
		for text := range strings.FieldsSeq(readLine(t, p.Stdout)) {
			port, err := strconv.Atoi(text)
			must(t, err)
			listening = append(listening, port)
		}
		slices.Sort(listening)

		// An idle connection holds up no other.
		idle, err := p.Dial(t.Context(), listening[0])
		must(t, err)
		defer idle.Close()
		var clients sync.WaitGroup
		for _, port := range slices.Concat(listening, listening) {
			clients.Go(func() { equal(t, "an exchange", exchange(t, p, port), nil) })
		}
		clients.Wait()
		must(t, idle.SetReadDeadline(time.Unix(1, 0)))
		_, err = idle.Read(make([]byte, 1))
		equal(t, "a read past its deadline", errors.Is(err, os.ErrDeadlineExceeded), true)

		host, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer host.Close()
		ports, err := p.Ports(t.Context())
		must(t, err)
		if hostPort := host.Addr().(*net.TCPAddr).Port; backend == sandbox.None {
			equal(t, "ports", len(ports), 0)
		} else if !slices.Contains(listening, hostPort) {
			equal(t, "ports", fmt.Sprint(ports), fmt.Sprint(slices.Compact(listening)))
			errorMentions(t, exchange(t, p, hostPort), "refused")
		}
		errorMentions(t, exchange(t, p, 65536), "there is no port")

		must(t, errors.Join(p.Stdin.Close(), p.Wait(), idle.SetReadDeadline(time.Time{})))
		_, err = idle.Read(make([]byte, 1))
		equal(t, "a read after the command's end fails", err != nil, true)
		errorMentions(t, exchange(t, p, listening[0]), "connect to the command's port")
	})
}
