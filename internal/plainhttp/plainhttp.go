// Package plainhttp decides whether a credential may be sent to an http:// URL. It may on loopback and private
// networks, and to a public host only if the user has listed that host in AllowVariable.
package plainhttp

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// AllowVariable is the environment variable that lists the permitted public hosts, each as HOST or HOST:PORT.
const AllowVariable = "PATCHBAY_ALLOW_HTTP"

const lookupTimeout = 5 * time.Second

// An Error reports that a credential was not sent.
type Error struct {
	Host       string // HOST or HOST:PORT
	Unresolved bool   // the host has no known address
}

func (e *Error) Error() string {
	kind := "a public host"
	if e.Unresolved {
		kind = "which does not resolve to a private address"
	}
	return fmt.Sprintf("a credential would be sent unencrypted to %s, %s: use https://, or set %s=%s",
		e.Host, kind, AllowVariable, e.Host)
}

// Check returns an *Error if a request to target must not carry a credential. getenv supplies AllowVariable.
func Check(ctx context.Context, target *url.URL, getenv func(name string) string) error {
	return checker{net.DefaultResolver.LookupNetIP, http.ProxyFromEnvironment}.check(ctx, target, getenv)
}

type checker struct {
	lookupIP func(ctx context.Context, network, host string) ([]netip.Addr, error)
	getProxy func(*http.Request) (*url.URL, error)
}

func (c checker) check(ctx context.Context, target *url.URL, getenv func(name string) string) error {
	if target.Scheme != "http" {
		return nil
	}
	hops := []*url.URL{target}
	if proxy, _ := c.getProxy(&http.Request{URL: target}); proxy != nil && proxy.Scheme != "https" {
		hops = append(hops, proxy)
	}
	for _, hop := range hops {
		isPrivate, isResolved := c.classifyHost(ctx, hop.Hostname())
		if !isPrivate && !isListed(hop, getenv(AllowVariable)) {
			return &Error{Host: hop.Host, Unresolved: !isResolved}
		}
	}
	return nil
}

// isListed reports whether list, which is separated by commas or spaces, names the host of target.
func isListed(target *url.URL, list string) bool {
	port := cmp.Or(target.Port(), "80")
	for _, item := range strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == '，' || c == ' ' }) {
		allowed, err := url.Parse("http://" + strings.TrimPrefix(item, "http://"))
		if err == nil && strings.EqualFold(allowed.Hostname(), target.Hostname()) &&
			cmp.Or(allowed.Port(), port) == port {
			return true
		}
	}
	return false
}

// classifyHost reports whether every address of host is private. If host cannot be resolved, as behind a proxy,
// it is private only if its name cannot exist in public DNS.
func (c checker) classifyHost(ctx context.Context, host string) (isPrivate, isResolved bool) {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		return isPrivateAddress(address), true
	}
	if host == "localhost" {
		return true, true
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, err := c.lookupIP(ctx, "ip", host)
	if err == nil && len(addresses) > 0 {
		return !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return !isPrivateAddress(a) }), true
	}
	// A proxy may read a single label that starts with a digit, such as 3405803777, as an IP address.
	isSingleLabel := !strings.Contains(host, ".") && strings.IndexAny(host, "0123456789") != 0
	privateSuffixes := []string{".localhost", ".local", ".internal", ".home.arpa"}
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(host, suffix) }
	return isSingleLabel || slices.ContainsFunc(privateSuffixes, hasSuffix), false
}

func isPrivateAddress(address netip.Addr) bool {
	address = address.Unmap()
	sharedAddressSpace := netip.MustParsePrefix("100.64.0.0/10") // RFC 6598; used by Tailscale and cloud VPCs
	return address.IsLoopback() || address.IsPrivate() || address.IsLinkLocalUnicast() || address.IsUnspecified() ||
		sharedAddressSpace.Contains(address)
}
