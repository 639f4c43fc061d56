package gateway

// With a shared store, the record of a legacy session is authoritative, and each replica's Session is a cache of it.

import (
	"context"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// The fields of a session's record.
const (
	fieldPrincipal    = "principal" // a JSON string, since the default principal's name is empty
	fieldCapabilities = "capabilities"
	fieldClientInfo   = "clientInfo"
	fieldRevision     = "revision"
	fieldLogLevel     = "logLevel"
	fieldURIPrefix    = "uri:" // followed by a subscribed URI
)

// maxSettingsBytes bounds what initialize stores, since every request of the session loads it.
const maxSettingsBytes = 64 << 10

func formatSessionKey(id string) string { return "session:" + id }

// addSession creates the local state of the session with id, unless it exists. It returns nil if the table is full.
func (g *Gateway) addSession(id, principal string) *session.Session {
	s := session.New(id, principal)
	if g.opts.Store != nil {
		s.RequestIDPrefix = g.replicaID + "-"
		s.Subscriber.OnEnqueue = func(notification transport.Frame) { g.shareNotification(s, notification) }
	}
	return g.sessions.GetOrAdd(s)
}

// loadSession returns the session with id, or nil if it is unknown or belongs to another principal. While the store
// is unavailable, it finds only the sessions that this replica has served.
func (g *Gateway) loadSession(ctx context.Context, r *request, id string) (*session.Session, error) {
	s := g.sessions.Get(id)
	if s != nil && s.Principal != r.caller.Principal {
		return nil, nil
	}
	if g.opts.Store == nil {
		return s, nil
	}
	record, err := g.opts.Store.LoadRecord(ctx, formatSessionKey(id), session.IdleTTL)
	switch {
	case err != nil && s != nil:
		return s, nil
	case err != nil:
		return nil, err
	case record[fieldPrincipal] != string(rawjson.Quote(r.caller.Principal)):
		if s != nil {
			g.sessions.Terminate(s)
		}
		return nil, nil
	case s == nil:
		s = g.addSession(id, r.caller.Principal)
		if s == nil {
			return nil, errTooManySessions
		}
		s.Subscriber.WatchLists("tools", "prompts", "resources")
		g.subscribers.Add(s.Subscriber)
	}
	g.applySessionRecord(ctx, r, s, record)
	return s, nil
}

// applySessionRecord updates the settings and the subscriptions of s. Every replica subscribes, because each has its
// own process of a stdio server.
func (g *Gateway) applySessionRecord(ctx context.Context, r *request, s *session.Session, record map[string]string) {
	s.UpdateSettings(func(settings *session.Settings) {
		settings.LogLevel, settings.Revision = record[fieldLogLevel], record[fieldRevision]
		if settings.Capabilities == nil && record[fieldCapabilities] != "" {
			settings.Capabilities = []byte(record[fieldCapabilities])
		}
		if settings.ClientInfo == nil && record[fieldClientInfo] != "" {
			settings.ClientInfo = []byte(record[fieldClientInfo])
		}
	})
	removeStaleSubscriptions(s, record)
	for field := range record {
		if uri, ok := strings.CutPrefix(field, fieldURIPrefix); ok {
			_ = g.subscribeResource(ctx, r, s.Subscriber, uri) // the next request tries again
		}
	}
}

func removeStaleSubscriptions(s *session.Session, record map[string]string) {
	for _, uri := range s.Subscriber.ListSubscriptions() {
		if record[fieldURIPrefix+uri] == "" {
			s.Subscriber.RemoveSubscription(uri)
		}
	}
}

// saveNewSession creates the record of the session that r initializes.
func (g *Gateway) saveNewSession(ctx context.Context, r *request) error {
	if g.opts.Store != nil && len(r.caller.Capabilities)+len(r.caller.Info) > maxSettingsBytes {
		return newInvalidParamsError("capabilities and clientInfo may have at most %d bytes", maxSettingsBytes)
	}
	return g.saveSession(ctx, r, map[string]string{
		fieldPrincipal:    string(rawjson.Quote(r.caller.Principal)),
		fieldCapabilities: string(r.caller.Capabilities),
		fieldClientInfo:   string(r.caller.Info),
		fieldRevision:     r.caller.Revision,
	})
}

// saveSession merges fields into the record of the session of r.
func (g *Gateway) saveSession(ctx context.Context, r *request, fields map[string]string) error {
	if g.opts.Store == nil || len(fields) == 0 {
		return nil
	}
	err := g.opts.Store.SaveRecord(ctx, formatSessionKey(r.session.ID), fields, session.IdleTTL)
	if err == nil && r.Method != "initialize" {
		_, _ = g.publish(ctx, broadcastChannel, replicaMessage{Kind: kindSessionChanged, ID: r.session.ID})
	}
	return err
}

// deleteSession terminates s on every replica, and deletes its stored results.
func (g *Gateway) deleteSession(ctx context.Context, s *session.Session) error {
	g.sessions.Terminate(s)
	if g.opts.Store == nil {
		return nil
	}
	if err := g.opts.Store.DeleteRecord(ctx, formatSessionKey(s.ID)); err != nil {
		return err
	}
	g.deleteResults(s)
	_, _ = g.publish(ctx, broadcastChannel, replicaMessage{Kind: kindSessionChanged, ID: s.ID})
	return nil
}

// deliverClientFrame passes a response or a cancellation to the call that it concerns, on any replica.
func (g *Gateway) deliverClientFrame(ctx context.Context, s *session.Session, frame *transport.Frame) error {
	concernsCall := frame.IsResponse() || frame.Method == "notifications/cancelled"
	if s.Receive(*frame) || !concernsCall || g.opts.Store == nil {
		return nil
	}
	_, err := g.publish(ctx, broadcastChannel, replicaMessage{Kind: kindClientFrame, ID: s.ID, frame: frame})
	return err
}

// shareNotification sends notification to the replica that has the stream of s. That replica reports its own list
// changes.
func (g *Gateway) shareNotification(s *session.Session, notification transport.Frame) {
	if s.HasStream() || strings.HasSuffix(notification.Method, "/list_changed") {
		return
	}
	select {
	case g.outbox <- replicaMessage{Kind: kindNotification, ID: s.ID, frame: &notification}:
	default:
	}
}

func (g *Gateway) receiveSessionMessage(message replicaMessage) {
	s := g.sessions.Get(message.ID)
	switch {
	case s == nil:
	case message.Kind == kindSessionChanged:
		go g.refreshSession(s)
	case message.frame == nil || message.From == g.replicaID:
	case message.Kind == kindClientFrame:
		s.Receive(*message.frame)
	case message.Kind == kindNotification && s.HasStream():
		s.Subscriber.Enqueue(*message.frame)
	}
}

// refreshSession applies a change to the record of s.
func (g *Gateway) refreshSession(s *session.Session) {
	if s.RefreshStream() {
		return
	}
	record, err := g.opts.Store.LoadRecord(context.Background(), formatSessionKey(s.ID), session.IdleTTL)
	if err == nil && record[fieldPrincipal] == "" {
		g.sessions.Terminate(s)
	} else if err == nil {
		removeStaleSubscriptions(s, record)
	}
}
