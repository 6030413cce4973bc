// Package netguard makes the outbound connections whose destination a tenant
// chose. It resolves each name itself, refuses addresses that lead inward, and
// dials exactly the address that it checked.
package netguard

import (
	"fmt"
	"net/netip"
)

// Reach is how far inward a connection may go.
type Reach int

const (
	// Public admits public addresses only.
	Public Reach = iota
	// Private also admits private networks. It is for hosts that the operator named.
	Private
)

// GuardedError is a refusal, as opposed to a failure of the network. It does
// not give the address, which would tell a tenant about the operator's network.
type GuardedError struct{ Host, Kind string }

func (e *GuardedError) Error() string {
	return fmt.Sprintf("%s resolves to a %s address; an operator can name an internal service with --egress-route", e.Host, e.Kind)
}

const private = "private"

// The first range that holds an address decides.
var guarded = []struct {
	prefix netip.Prefix
	kind   string
}{
	{netip.MustParsePrefix("169.254.169.254/32"), "metadata"},
	{netip.MustParsePrefix("100.100.100.200/32"), "metadata"}, // Alibaba Cloud
	{netip.MustParsePrefix("168.63.129.16/32"), "metadata"},   // Azure
	{netip.MustParsePrefix("fd00:ec2::/32"), "metadata"},      // AWS
	{netip.MustParsePrefix("fd20:ce::/32"), "metadata"},       // Google Cloud
	{netip.MustParsePrefix("0.0.0.0/8"), "loopback"},
	{netip.MustParsePrefix("127.0.0.0/8"), "loopback"},
	{netip.MustParsePrefix("::/127"), "loopback"},
	{netip.MustParsePrefix("169.254.0.0/16"), "link-local"},
	{netip.MustParsePrefix("fe80::/10"), "link-local"},
	{netip.MustParsePrefix("10.0.0.0/8"), private},
	{netip.MustParsePrefix("100.64.0.0/10"), private},
	{netip.MustParsePrefix("172.16.0.0/12"), private},
	{netip.MustParsePrefix("192.168.0.0/16"), private},
	{netip.MustParsePrefix("198.18.0.0/15"), private},
	{netip.MustParsePrefix("fc00::/7"), private},
	{netip.MustParsePrefix("192.0.0.0/24"), "reserved"},
	{netip.MustParsePrefix("192.0.2.0/24"), "reserved"},
	{netip.MustParsePrefix("192.88.99.0/24"), "reserved"},
	{netip.MustParsePrefix("198.51.100.0/24"), "reserved"},
	{netip.MustParsePrefix("203.0.113.0/24"), "reserved"},
	{netip.MustParsePrefix("224.0.0.0/3"), "reserved"},
	{netip.MustParsePrefix("2001::/23"), "reserved"}, // Teredo among them
	{netip.MustParsePrefix("2001:db8::/32"), "reserved"},
	{netip.MustParsePrefix("3fff::/20"), "reserved"},
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

// kindOf names the guarded range of an address, and is empty for a public one.
func kindOf(address netip.Addr) string {
	address = address.WithZone("").Unmap()
	// These two carry an IPv4 address, which a gateway would then dial.
	if raw := address.As16(); nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(raw[12:]))
	} else if sixToFour.Contains(address) {
		address = netip.AddrFrom4([4]byte(raw[2:]))
	}
	for _, g := range guarded {
		if g.prefix.Contains(address) {
			return g.kind
		}
	}
	if !address.Is4() && !globalIPv6.Contains(address) {
		return "reserved"
	}
	return ""
}
