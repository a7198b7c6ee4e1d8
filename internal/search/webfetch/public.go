package webfetch

import (
	"net/netip"
	"slices"
)

var (
	// reserved is IANA's special-purpose registry, and one cloud's host service, which has a public number.
	reserved = []string{
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "168.63.129.16/32", "169.254.0.0/16", "172.16.0.0/12",
		"192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24",
		"203.0.113.0/24", "224.0.0.0/3", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	}
	globalUnicast = netip.MustParsePrefix("2000::/3")
	nat64         = netip.MustParsePrefix("64:ff9b::/96")
)

// public reports whether an address is on the open internet. One that wraps an IPv4 address is judged by that.
func public(address netip.Addr) bool {
	address = address.Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	if !address.Is4() && !globalUnicast.Contains(address) {
		return false
	}
	return !slices.ContainsFunc(reserved, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
}
