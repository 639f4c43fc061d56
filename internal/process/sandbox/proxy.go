package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// maxConnections limits the descriptors that one listener's clients can use in this process.
	maxConnections    = 256
	maxPendingDenials = 8
	connectTimeout    = 30 * time.Second
)

// A proxy makes the connections that its rules allow on behalf of a sandboxed process.
type proxy struct {
	rules networkRules
	ctx   context.Context
	close context.CancelFunc // closes all listeners and connections

	mu      sync.Mutex
	denials []string // not yet returned by takeDenials
}

func newProxy(rules networkRules) *proxy {
	ctx, cancel := context.WithCancel(context.Background())
	return &proxy{rules: rules, ctx: ctx, close: cancel}
}

// serveHTTP serves CONNECT and absolute-form requests on listener until p is closed.
func (p *proxy) serveHTTP(listener net.Listener) {
	silentLog := log.New(io.Discard, "", 0)
	transport := &http.Transport{
		DisableCompression: true,
		MaxIdleConns:       16,
		DialContext: func(ctx context.Context, _, target string) (net.Conn, error) {
			return p.dial(ctx, "http", target)
		},
	}
	defer transport.CloseIdleConnections()
	forwarder := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: transport, FlushInterval: -1, ErrorLog: silentLog, ErrorHandler: writeProxyError,
	}
	server := &http.Server{
		ReadHeaderTimeout: connectTimeout,
		ErrorLog:          silentLog,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect {
				p.handleConnect(w, r)
			} else {
				forwarder.ServeHTTP(w, r)
			}
		}),
	}
	context.AfterFunc(p.ctx, func() { _ = server.Close() })
	_ = server.Serve(netutil.LimitListener(listener, maxConnections))
}

func (p *proxy) handleConnect(w http.ResponseWriter, r *http.Request) {
	remote, err := p.dial(p.ctx, "https", r.Host)
	if err != nil {
		writeProxyError(w, r, err)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = remote.Close()
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	_, _ = io.CopyN(remote, buffered, int64(buffered.Reader.Buffered()))
	p.relay(client, remote)
}

func writeProxyError(w http.ResponseWriter, _ *http.Request, err error) {
	if denial, ok := errors.AsType[denialError](err); ok {
		http.Error(w, denial.Error(), http.StatusForbidden)
		return
	}
	http.Error(w, err.Error(), http.StatusBadGateway)
}

// forwardPort connects each client of listener to port on the host's loopback interface, until p is closed.
func (p *proxy) forwardPort(listener net.Listener, port uint16) {
	context.AfterFunc(p.ctx, func() { _ = listener.Close() })
	semaphore := make(chan struct{}, maxConnections)
	for {
		semaphore <- struct{}{}
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { <-semaphore }()
			defer client.Close()
			if remote, err := p.dial(p.ctx, "tcp", formatTarget("localhost", port)); err == nil {
				p.relay(client, remote)
			}
		}()
	}
}

// relay copies in both directions until both have ended or p is closed, and then closes the connections.
func (p *proxy) relay(client, remote net.Conn) {
	closeBoth := func() { _ = cmp.Or(client.Close(), remote.Close()) }
	defer closeBoth()
	stop := context.AfterFunc(p.ctx, closeBoth)
	defer stop()
	copyUntilEOF := func(destination, source net.Conn) {
		_, err := io.Copy(destination, source)
		if halfCloser, ok := destination.(interface{ CloseWrite() error }); ok && err == nil {
			_ = halfCloser.CloseWrite()
		} else {
			closeBoth()
		}
	}
	var copies sync.WaitGroup
	copies.Go(func() { copyUntilEOF(remote, client) })
	copyUntilEOF(client, remote)
	copies.Wait()
}

// A denialError explains a connection that the rules do not allow.
type denialError string

func (e denialError) Error() string { return string(e) }

// recordDenial stores and returns the explanation for a denied connection to host and port.
func (p *proxy) recordDenial(host string, port uint16) error {
	message := explainNetworkDenial(p.rules, host, port)
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.denials) < maxPendingDenials && !slices.Contains(p.denials, message) {
		p.denials = append(p.denials, message)
	}
	return denialError(message)
}

// takeDenials returns the explanations that were recorded since the previous call.
func (p *proxy) takeDenials() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	denials := p.denials
	p.denials = nil
	return denials
}

func formatTarget(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
