package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"

	"golang.org/x/net/http/httpproxy"
	netproxy "golang.org/x/net/proxy"
)

// dial connects to target, which is HOST:PORT, if the rules allow it. scheme selects the user's own proxy, if any.
func (p *proxy) dial(ctx context.Context, scheme, target string) (net.Conn, error) {
	host, portText, _ := net.SplitHostPort(target)
	host, port := normalizeHost(host), parsePort(portText)
	if host == "" || port == 0 {
		return nil, fmt.Errorf("%q is not HOST:PORT", target)
	}
	if !p.rules.allowsHost(host, port) {
		return nil, p.recordDenial(host, port)
	}
	target = formatTarget(host, port)
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	upstream, err := httpproxy.FromEnvironment().ProxyFunc()(&url.URL{Scheme: scheme, Host: target})
	if err != nil {
		return nil, errors.New("the proxy URL in Patchbay's environment is invalid")
	}
	if upstream != nil {
		return dialThroughUpstream(ctx, upstream, target)
	}
	// Control receives the address that is about to be used, so a second DNS response cannot replace it.
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(resolved)
		if err == nil && !p.rules.allowsAddress(host, address) {
			return p.recordDenial(normalizeHost(address.Addr().String()), port)
		}
		return err
	}}
	return dialer.DialContext(ctx, "tcp", target)
}

// dialThroughUpstream connects to target through the HTTP or SOCKS5 proxy at upstream, which resolves the name.
func dialThroughUpstream(ctx context.Context, upstream *url.URL, target string) (net.Conn, error) {
	if upstream.Scheme != "http" {
		dialer, err := netproxy.FromURL(upstream, netproxy.Direct)
		if contextDialer, ok := dialer.(netproxy.ContextDialer); ok && err == nil {
			return contextDialer.DialContext(ctx, "tcp", target)
		}
		return nil, fmt.Errorf("the sandbox supports http and socks5 proxies, not %s", upstream.Scheme)
	}
	address := net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), "80"))
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target,
		Header: http.Header{}}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		credentials := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	_ = request.Write(conn) // a failure also fails the read
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy %s returned %s for %s", address, response.Status, target)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &bufferedConn{conn, reader}, nil
}

// A bufferedConn is a connection whose first bytes may already be in reader.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *bufferedConn) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }
