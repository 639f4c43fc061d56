package gateway

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// joinSession registers r as a call of s. A legacy request inherits the settings of s.
func (r *request) joinSession(s *session.Session) (ctx context.Context, endCall func(), err error) {
	ctx, endCall, err = s.BeginCall(string(r.ID))
	if err != nil {
		return nil, nil, err
	}
	r.session, r.caller.Session = s, s.ID
	if r.caller.Modern {
		return ctx, endCall, nil
	}
	if r.Method == "initialize" {
		s.UpdateSettings(func(settings *session.Settings) {
			settings.Capabilities, settings.ClientInfo = r.params.Get("capabilities"), r.params.Get("clientInfo")
			settings.Revision = negotiateRevision(r.params)
		})
	}
	settings := s.Settings()
	r.caller.Capabilities, r.caller.Info = settings.Capabilities, settings.ClientInfo
	r.caller.Revision, r.caller.LogLevel = settings.Revision, settings.LogLevel
	return ctx, endCall, nil
}

// handleLegacyRequest serves the methods that exist only in the legacy era.
func (g *Gateway) handleLegacyRequest(ctx context.Context, r *request) ([]byte, error) {
	subscriber, uri := r.session.Subscriber, rawjson.String(r.params.Get("uri"))
	changes := map[string]string{} // to the session's shared record
	switch r.Method {
	case "initialize":
		subscriber.WatchLists("tools", "prompts", "resources")
		g.subscribers.Add(subscriber)
		if err := g.saveNewSession(ctx, r); err != nil {
			g.sessions.Remove(r.session)
			return nil, err
		}
		return g.handleHandshake(ctx, r), nil
	case "logging/setLevel":
		level := rawjson.String(r.params.Get("level"))
		if protocol.Severity(level) < 0 {
			return nil, newInvalidParamsError("unknown log level %q", level)
		}
		r.session.UpdateSettings(func(settings *session.Settings) { settings.LogLevel = level })
		changes[fieldLogLevel] = level
	case "resources/subscribe":
		if err := g.subscribeResource(ctx, r, subscriber, uri); err != nil {
			return nil, err
		}
		changes[fieldURIPrefix+uri] = "subscribed"
	case "resources/unsubscribe":
		subscriber.RemoveSubscription(uri)
		changes[fieldURIPrefix+uri] = ""
	}
	if err := g.saveSession(ctx, r, changes); err != nil {
		return nil, err
	}
	return []byte("{}"), nil
}

// requestLegacyInput sends input to a legacy client as a JSON-RPC request, and waits for the response.
func (r *request) requestLegacyInput(ctx context.Context, input hub.InputRequest) (json.RawMessage, error) {
	id, response, unregister := r.session.RegisterRequest()
	defer unregister()
	ctx, cancel := context.WithTimeoutCause(ctx, inputTimeout, errInputTimeout)
	defer cancel()
	if err := r.out.send(ctx,
		&transport.Frame{ID: []byte(id), Method: input.Method, Params: input.Params}); err != nil {
		return nil, fmt.Errorf("%w (%w)", err, hub.ErrNotAsked)
	}
	disconnected := make(chan struct{})
	stop := r.out.onDisconnect(func() { close(disconnected) })
	defer stop()
	select {
	case frame := <-response:
		return unwrapResponse(frame)
	case <-disconnected:
	case <-r.session.Done():
	case <-ctx.Done():
		cancelParams := rawjson.Set(nil, "requestId", []byte(id))
		_ = r.out.send(ctx, &transport.Frame{Method: "notifications/cancelled", Params: cancelParams})
		return nil, context.Cause(ctx)
	}
	select {
	case frame := <-response: // it arrived just before the disconnect
		return unwrapResponse(frame)
	default:
		return nil, errClientDisconnected
	}
}

func unwrapResponse(frame transport.Frame) (json.RawMessage, error) {
	if frame.Error != nil {
		return nil, hub.ParseRPCError(frame.Error)
	}
	return frame.Result, nil
}
