// Package appframe serves the sandbox proxy of MCP Apps on its own port, and therefore on another origin than the
// inspector's page. It follows specification 2026-01-26 of modelcontextprotocol/ext-apps.
package appframe

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// A Server serves one proxy document for each registered policy. It listens only after the first Register.
type Server struct {
	// IP is the address to listen on.
	IP net.IP
	// Files contains proxy.html and sandbox.js.
	Files fs.FS

	mu         sync.Mutex
	port       string
	idByPolicy map[string]string
	policyByID sync.Map
}

// Register returns the URL of a proxy for view, which only a page at hostOrigin can embed. The server stops when
// the ctx of the first call is done.
func (s *Server) Register(ctx context.Context, view View, hostOrigin string) (string, error) {
	host, err := url.Parse(hostOrigin)
	if err != nil || host.Scheme != "http" || hostOrigin != "http://"+host.Host {
		return "", fmt.Errorf("MCP Apps require the inspector to be opened over plain HTTP, not at %q", hostOrigin)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.port == "" {
		if err := s.listen(ctx); err != nil {
			return "", err
		}
	}
	ancestor := hostOrigin
	if ip := net.ParseIP(host.Hostname()); ip != nil && ip.To4() == nil {
		ancestor = "http:" // a CSP source cannot be an IPv6 address
	}
	policy := view.buildPolicy(ancestor)
	if s.idByPolicy[policy] == "" {
		s.idByPolicy[policy] = rand.Text()
		s.policyByID.Store(s.idByPolicy[policy], policy)
	}
	proxyURL := url.URL{
		Scheme: "http", Host: net.JoinHostPort(host.Hostname(), s.port), Path: "/proxy/" + s.idByPolicy[policy],
		RawQuery: url.Values{"host": {hostOrigin}}.Encode(),
	}
	return proxyURL.String(), nil
}

func (s *Server) listen(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(s.IP.String(), "0"))
	if err != nil {
		return fmt.Errorf("cannot listen for the app's frame: %w", err)
	}
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	s.idByPolicy = map[string]string{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /proxy/{id}", s.handleProxy)
	mux.HandleFunc("GET /sandbox.js", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		http.ServeFileFS(w, r, s.Files, "sandbox.js")
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go server.Serve(listener) //nolint:errcheck // it returns only after Close
	return nil
}

func (s *Server) handleProxy(w http.ResponseWriter, r *http.Request) {
	policy, ok := s.policyByID.Load(r.PathValue("id"))
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", policy.(string))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("X-Dns-Prefetch-Control", "off")
	http.ServeFileFS(w, r, s.Files, "proxy.html")
}
