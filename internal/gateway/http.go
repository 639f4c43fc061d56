package gateway

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/httpserver"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
)

// HTTPOptions configure Serve.
type HTTPOptions struct {
	NoAuth bool
	TLS    *tls.Config
}

// An httpHandler serves the gateway on one listener.
type httpHandler struct {
	*Gateway
	listener         *httpserver.Listener
	noAuth           bool
	startServersOnce sync.Once
}

// An httpError is a rejection at the HTTP level.
type httpError struct {
	status  int
	message string
}

// Serve serves Streamable HTTP at /mcp until ctx is cancelled, and then waits up to ShutdownGrace for calls in flight.
func (g *Gateway) Serve(ctx context.Context, listener *httpserver.Listener, opts HTTPOptions) error {
	server := &http.Server{ //nolint:gosec // ReadTimeout covers the headers
		Handler:        &httpHandler{Gateway: g, listener: listener, noAuth: opts.NoAuth},
		TLSConfig:      opts.TLS,
		ReadTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(g.opts.Logger.Handler(), slog.LevelWarn),
	}
	serveErr := make(chan error, 1)
	go func() {
		if opts.TLS != nil {
			serveErr <- server.ServeTLS(listener, "", "")
		} else {
			serveErr <- server.Serve(listener)
		}
	}()
	expiryTicker := time.NewTicker(time.Minute)
	defer expiryTicker.Stop()
	for ctx.Err() == nil {
		select {
		case err := <-serveErr:
			return err
		case <-expiryTicker.C:
			g.sessions.TerminateIdle(session.IdleTTL)
			g.concurrency.DeleteUnused()
		case <-ctx.Done():
		}
	}
	g.beginShutdown()
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ShutdownGrace)
	defer cancel()
	_ = server.Shutdown(shutdownCtx)
	return server.Close()
}

func (h *httpHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := r.URL.Path
	switch path { // a load balancer's probe has no token and an arbitrary Host
	case "/healthz":
		_, _ = io.WriteString(w, "ok\n")
		return
	case "/readyz":
		h.handleReadiness(w)
		return
	}
	if err := h.listener.ValidateOrigin(r); err != nil {
		writeError(w, http.StatusForbidden, err.Error())
		return
	}
	if verifier := h.verifier.Load(); verifier != nil && verifier.IsMetadataPath(path) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(verifier.EncodeMetadata())
		return
	}
	principal := h.authenticate(w, r)
	switch {
	case principal == nil:
	case path == "/metrics":
		h.handleMetrics(w, r)
	case path != "/mcp" && path != "/mcp/":
		writeError(w, http.StatusNotFound, "the endpoint is /mcp")
	case r.Method == http.MethodPost:
		h.handlePost(w, r, principal)
	case r.Method != http.MethodGet && r.Method != http.MethodDelete, r.Header[protocol.HeaderSession] == nil:
		w.Header().Set("Allow", "POST")
		writeError(w, http.StatusMethodNotAllowed, "only POST is allowed without a session")
	default:
		h.handleSessionRequest(w, r, principal)
	}
}
