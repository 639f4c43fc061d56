package sandbox

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// A networkRule allows or excludes connections to a host.
type networkRule struct {
	host        string // a normalized host, "*.DOMAIN" or "*"
	port        uint16 // 0 allows 80 and 443, or excludes every port
	isExclusion bool
}

type networkRules []networkRule

// ValidateNetworkRule returns an error unless text is [!]HOST[:PORT], where HOST is a name, an address, *.DOMAIN or *.
func ValidateNetworkRule(text string) error {
	_, err := parseNetworkRules([]string{text})
	return err
}

func parseNetworkRules(texts []string) (rules networkRules, err error) {
	for _, text := range texts {
		var rule networkRule
		rule.host, rule.isExclusion = strings.CutPrefix(strings.TrimSpace(text), "!")
		isValid := true
		if host, port, err := net.SplitHostPort(rule.host); err == nil {
			rule.host, rule.port = host, parsePort(port)
			isValid = rule.port != 0
		}
		if domain, isWildcard := strings.CutPrefix(rule.host, "*."); isWildcard {
			rule.host = "*." + normalizeHost(domain)
		} else if rule.host != "*" {
			rule.host = normalizeHost(rule.host)
		}
		if !isValid || rule.host == "" || rule.host == "*." {
			return nil, fmt.Errorf("%q is not a host; write api.example.com, *.example.com or localhost:5432", text)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// parsePort returns 0 if text is not a port number.
func parsePort(text string) uint16 {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

// normalizeHost returns the canonical form of a name or an address, or "" if host is neither.
// 127.0.0.1 and ::1 become localhost.
func normalizeHost(host string) string {
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		if address = address.Unmap(); address == netip.IPv6Loopback() || address.String() == "127.0.0.1" {
			return "localhost"
		}
		return address.String()
	}
	name, err := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII(host)
	if err != nil || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return ""
	}
	return strings.TrimSuffix(name, ".")
}

func (r networkRule) matches(host string, port uint16) bool {
	suffix, isWildcard := strings.CutPrefix(r.host, "*")
	matchesHost := r.host == host || isWildcard && strings.HasSuffix(host, suffix)
	return matchesHost && (r.port == port || r.port == 0 && (r.isExclusion || port == 80 || port == 443))
}

// allowsHost reports whether a connection to the normalized host and port may be attempted.
func (rules networkRules) allowsHost(host string, port uint16) bool {
	if host == "" || rules.excludes(host, port) {
		return false
	}
	if address, err := netip.ParseAddr(host); host == "localhost" || err == nil && !isPublicAddress(address) {
		return rules.listsExactly(host, port)
	}
	return slices.ContainsFunc(rules, func(r networkRule) bool { return r.matches(host, port) })
}

// allowsAddress reports whether the allowed host may resolve to address. A private address requires a rule without a
// wildcard. Any other address that is not public, such as a loopback or link-local one, requires its own rule.
func (rules networkRules) allowsAddress(host string, address netip.AddrPort) bool {
	ip, port := address.Addr().Unmap(), address.Port()
	literal := normalizeHost(ip.String())
	if rules.excludes(literal, port) {
		return false
	}
	return isPublicAddress(ip) || rules.listsExactly(literal, port) ||
		ip.IsGlobalUnicast() && !isMetadataAddress(ip) && rules.listsExactly(host, port)
}

func (rules networkRules) excludes(host string, port uint16) bool {
	return slices.ContainsFunc(rules, func(r networkRule) bool { return r.isExclusion && r.matches(host, port) })
}

func (rules networkRules) listsExactly(host string, port uint16) bool {
	return slices.ContainsFunc(rules, func(r networkRule) bool { return r.host == host && r.matches(host, port) })
}

// listLoopbackPorts returns the distinct ports that rules name for localhost.
func (rules networkRules) listLoopbackPorts() (ports []uint16) {
	for _, rule := range rules {
		if rule.host == "localhost" && rule.port != 0 && rules.allowsHost(rule.host, rule.port) {
			ports = append(ports, rule.port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func isPublicAddress(ip netip.Addr) bool {
	isSharedAddressSpace := netip.MustParsePrefix("100.64.0.0/10").Contains(ip)
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !isSharedAddressSpace
}

// isMetadataAddress reports whether ip is a cloud metadata service outside the link-local range.
func isMetadataAddress(ip netip.Addr) bool {
	return ip.String() == "100.100.100.200" || ip.String() == "fd00:ec2::254"
}
