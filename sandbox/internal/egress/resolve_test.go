package egress

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
)

// fakeNetwork gives every name the same answers, and connects to nothing but
// the test's own listeners.
type fakeNetwork struct {
	answers []string
	// listeners maps the address that the proxy dials to a listener's.
	listeners map[string]string

	mu      sync.Mutex
	lookups int
	dialled []string
}

func (f *fakeNetwork) network() network {
	return network{
		lookup: func(context.Context, string, string) ([]netip.Addr, error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.lookups++
			var ips []netip.Addr
			for _, answer := range f.answers {
				ips = append(ips, netip.MustParseAddr(answer))
			}
			return ips, nil
		},
		dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.dialled = append(f.dialled, address)
			if listener, ok := f.listeners[address]; ok {
				return new(net.Dialer).DialContext(ctx, "tcp", listener)
			}
			return nil, errors.New("no route")
		},
	}
}

func (f *fakeNetwork) want(t *testing.T, lookups int, dialled ...string) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lookups != lookups || !slices.Equal(f.dialled, dialled) {
		t.Errorf("got %d lookups and dials to %q, want %d and %q", f.lookups, f.dialled, lookups, dialled)
	}
}

var bothKinds = []string{"CONNECT registry.example:80", "GET http://Registry.example/"}

func TestPrivateAnswersAreRefused(t *testing.T) {
	for _, answer := range []string{
		"127.0.0.1", "127.9.9.9", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "100.127.255.254",
		"0.0.0.0", "0.1.2.3", "224.0.0.1", "255.255.255.255", "192.0.0.1", "198.18.0.1", "240.0.0.1",
		"::", "::1", "fe80::1", "fe80::1%eth0", "fec0::1", "fc00::1", "fd12::1", "ff02::1", "2001::1",
		"::ffff:127.0.0.1", "::ffff:10.0.0.1", "::10.0.0.1", "::ffff:0:a00:1",
		"64:ff9b::7f00:1", "64:ff9b::a9fe:1", "64:ff9b:1::a00:1", "2002:7f00:1::", "2002:c0a8:1::1",
	} {
		t.Run(answer, func(t *testing.T) {
			fake := &fakeNetwork{answers: []string{answer}}
			p := servePolicy(t, fake.network(), Policy{Public: []Address{"registry.example:80"}})
			for _, line := range bothKinds {
				if got := p.statusOf(t, line); got != http.StatusForbidden {
					t.Errorf("%s: got status %d, want 403", line, got)
				}
			}
			fake.want(t, len(bothKinds))
			p.Close()
			if notes := p.notes.String(); !strings.Contains(notes, "private address") || strings.Contains(notes, answer) {
				t.Errorf("got notes %q, want the cause without the address", notes)
			}
		})
	}
}

func TestTheCheckedAddressIsDialled(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer registry.Close()
	listed := []Address{"registry.example:80"}
	for name, test := range map[string]struct {
		policy           Policy
		answers, dialled []string
	}{
		"public":           {Policy{Public: listed}, []string{"203.0.113.1"}, []string{"203.0.113.1:80"}},
		"public IPv6":      {Policy{Public: listed}, []string{"2001:db8::1"}, []string{"[2001:db8::1]:80"}},
		"public by NAT64":  {Policy{Public: listed}, []string{"64:ff9b::cb00:7101"}, []string{"[64:ff9b::cb00:7101]:80"}},
		"partly private":   {Policy{Public: listed}, []string{"10.0.0.1", "203.0.113.1"}, []string{"203.0.113.1:80"}},
		"first one dead":   {Policy{Public: listed}, []string{"2001:db8::1", "203.0.113.1"}, []string{"203.0.113.1:80", "[2001:db8::1]:80"}},
		"private, allowed": {Policy{Public: listed, Allowed: listed}, []string{"10.0.0.1"}, []string{"10.0.0.1:80"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, line := range bothKinds {
				alive := test.dialled[len(test.dialled)-1]
				fake := &fakeNetwork{answers: test.answers, listeners: map[string]string{alive: registry.Listener.Addr().String()}}
				if got := servePolicy(t, fake.network(), test.policy).statusOf(t, line); got != http.StatusOK {
					t.Errorf("%s: got status %d, want 200", line, got)
				}
				fake.want(t, 1, test.dialled...)
			}
		})
	}
}

func TestUnlistedNamesAreNotResolved(t *testing.T) {
	fake := &fakeNetwork{answers: []string{"203.0.113.1"}}
	p := servePolicy(t, fake.network(), Policy{Allowed: []Address{"registry.example:443"}})
	for _, line := range bothKinds {
		if got := p.statusOf(t, line); got != http.StatusForbidden {
			t.Errorf("%s: got status %d, want 403", line, got)
		}
	}
	fake.want(t, 0)
}
