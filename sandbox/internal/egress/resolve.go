package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
)

// attemptTimeout keeps one dead address from using up the time of the others.
const attemptTimeout = 5 * time.Second

var errNotPublic = errors.New("no public address")

// network is how a Proxy finds and reaches registries.
type network struct {
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

var hostNetwork = network{lookup: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext}

// dialDirect dials the very addresses that it checked, so that a name cannot
// change its answer in between.
func (p *Proxy) dialDirect(ctx context.Context, address Address) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	host, port := address.split()
	ips, err := p.network.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(p.policy.Allowed, address) {
		ips = slices.DeleteFunc(ips, func(ip netip.Addr) bool { return !isPublic(ip) })
	}
	if len(ips) == 0 {
		return nil, errNotPublic
	}
	var firstErr error
	for i, ip := range ips {
		timeout := attemptTimeout
		if i == len(ips)-1 {
			timeout = dialTimeout
		}
		attempt, cancel := context.WithTimeout(ctx, timeout)
		conn, err := p.network.dial(attempt, "tcp", net.JoinHostPort(ip.String(), port))
		cancel()
		if err == nil {
			return conn, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

// resolve puts IPv4 first: where it is missing it fails at once, while broken
// IPv6 tends to hang.
func (n network) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip.Unmap()}, nil
	}
	if host == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	answers, err := n.lookup(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	var ips []netip.Addr
	for _, ip := range answers {
		ips = append(ips, ip.Unmap())
	}
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return ips, nil
}

var (
	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
	teredo    = netip.MustParsePrefix("2001::/32")
	globalV6  = netip.MustParsePrefix("2000::/3")
	// specialV4 is what netip's own tests let through.
	specialV4 = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),     // this network
		netip.MustParsePrefix("100.64.0.0/10"), // carrier-grade NAT
		netip.MustParsePrefix("192.0.0.0/24"),  // protocol assignments
		netip.MustParsePrefix("198.18.0.0/15"), // benchmarking
		netip.MustParsePrefix("240.0.0.0/4"),   // reserved
	}
)

// isPublic judges an IPv6 address that wraps an IPv4 one by what it wraps.
func isPublic(ip netip.Addr) bool {
	ip = ip.Unmap()
	switch raw := ip.As16(); {
	case nat64.Contains(ip):
		return isPublic(netip.AddrFrom4([4]byte(raw[12:])))
	case sixToFour.Contains(ip):
		return isPublic(netip.AddrFrom4([4]byte(raw[2:6])))
	case ip.Is6():
		return globalV6.Contains(ip) && !teredo.Contains(ip)
	default:
		return ip.IsGlobalUnicast() && !ip.IsPrivate() &&
			!slices.ContainsFunc(specialV4, func(block netip.Prefix) bool { return block.Contains(ip) })
	}
}
