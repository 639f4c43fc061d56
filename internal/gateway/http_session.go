package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	"github.com/patchbay-mcp/patchbay/internal/gateway/auth"
	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

var errTooManySessions = errors.New("the limit on sessions is reached; end one with DELETE, or try again later")

// findSession returns the session that r names. The session of another principal is reported as unknown.
func (g *Gateway) findSession(ctx context.Context, r *request) (*session.Session, *httpError) {
	ids := r.header[protocol.HeaderSession]
	if len(ids) != 1 {
		const message = "there is no Mcp-Session-Id: send initialize first, or use protocol " + protocol.Modern
		return nil, &httpError{http.StatusBadRequest, message}
	}
	switch s, err := g.loadSession(ctx, r, ids[0]); {
	case errors.Is(err, errTooManySessions):
		return nil, &httpError{http.StatusTooManyRequests, err.Error()}
	case err != nil: // a 404 would make the client discard its session
		return nil, &httpError{http.StatusServiceUnavailable, err.Error()}
	case s == nil:
		return nil, &httpError{http.StatusNotFound, "unknown session: send initialize again"}
	default:
		return s, nil
	}
}

func (g *Gateway) findOrCreateSession(out *httpResponse, r *request) (*session.Session, *httpError) {
	if r.Method != "initialize" {
		return g.findSession(out.httpRequest.Context(), r)
	}
	s := g.addSession(rand.Text(), r.caller.Principal)
	if s == nil {
		return nil, &httpError{http.StatusTooManyRequests, errTooManySessions.Error()}
	}
	out.writer.Header().Set(protocol.HeaderSession, s.ID)
	return s, nil
}

// handleSessionRequest serves DELETE, which terminates a legacy session, and GET, which streams its notifications.
func (g *Gateway) handleSessionRequest(w http.ResponseWriter, httpRequest *http.Request, principal *auth.Principal) {
	out := &httpResponse{gateway: g, writer: w, httpRequest: httpRequest}
	r := &out.request
	r.bindHTTP(out, principal)
	ctx, cancel := r.withTokenExpiry(httpRequest.Context())
	defer cancel()
	s, httpErr := g.findSession(ctx, r)
	if httpErr != nil {
		writeError(w, httpErr.status, httpErr.message)
	} else if httpRequest.Method == http.MethodGet {
		g.serveSessionStream(ctx, r, s)
	} else if err := g.deleteSession(ctx, s); err != nil {
		writeError(w, http.StatusServiceUnavailable, err.Error())
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
}

func (g *Gateway) serveSessionStream(ctx context.Context, r *request, s *session.Session) {
	refresh := func() { _, _ = g.loadSession(ctx, r, s.ID) }
	streamCtx, closeStream := s.OpenStream(ctx, refresh)
	defer closeStream()
	send := func(frame *transport.Frame) error {
		if frame == nil {
			refresh() // this also extends the TTL of a shared session
		}
		return r.out.send(streamCtx, frame)
	}
	if err := send(nil); err == nil {
		g.streamNotifications(streamCtx, s.Subscriber, s.Done(), send)
	}
}
