package gateway

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/gateway/limiter"
	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

const (
	maxSubscriptions  = 1000 // per client
	keepAliveInterval = 25 * time.Second
)

// streamNotifications passes the notifications of subscriber to send, until send fails, ctx is cancelled, done is
// closed or shutdown begins. A nil frame is a keep-alive.
func (g *Gateway) streamNotifications(
	ctx context.Context, subscriber *session.Subscriber, done <-chan struct{}, send func(*transport.Frame) error,
) {
	keepAlive := time.NewTicker(keepAliveInterval)
	defer keepAlive.Stop()
	for {
		select {
		case <-subscriber.Ready():
		case <-keepAlive.C:
			if send(nil) != nil {
				return
			}
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-g.shutdown.Done():
			return
		}
		for _, notification := range subscriber.Drain() {
			if send(&notification) != nil {
				return
			}
		}
	}
}

func (g *Gateway) subscribeResource(ctx context.Context, r *request, subscriber *session.Subscriber, uri string) error {
	exists, count := subscriber.LookupSubscription(uri)
	if exists {
		return nil
	}
	if count >= maxSubscriptions {
		return newInvalidParamsError("a client may have at most %d subscriptions", maxSubscriptions)
	}
	server, serverURI, err := g.locateResource(ctx, r, uri)
	if err != nil {
		return err
	}
	unsubscribe, err := g.hub.Subscribe(ctx, new(r.caller), server, serverURI, func(params json.RawMessage) {
		if uri != serverURI {
			params = mapURIs(params, func(updatedURI string) string { return formatAlias(server, updatedURI) })
		}
		subscriber.Enqueue(transport.Frame{Method: "notifications/resources/updated", Params: params})
	})
	if err != nil {
		return err
	}
	subscriber.AddSubscription(uri, unsubscribe)
	return nil
}

// handleListen serves subscriptions/listen, which lasts until the client or the gateway ends it.
func (g *Gateway) handleListen(ctx context.Context, r *request) ([]byte, error) {
	if g.subscribers.Len() >= 2*g.opts.MaxSessions {
		return nil, limiter.NewOverloadedError("too many open subscriptions")
	}
	if rawjson.Get(r.params.Get("notifications"), "taskIds") != nil {
		if err := r.requireTasksExtension(); err != nil {
			return nil, err
		}
	}
	subscriber := session.NewSubscriber(r.caller.Principal)
	g.subscribers.Add(subscriber)
	defer g.subscribers.Remove(subscriber)
	accepted := g.applyListenFilter(ctx, r, subscriber)

	addSubscriptionID := func(object []byte) []byte {
		return rawjson.Set(object, "_meta", rawjson.Set(rawjson.Get(object, "_meta"), protocol.MetaSubscription, r.ID))
	}
	send := func(frame *transport.Frame) error {
		if frame != nil {
			frame.Params = addSubscriptionID(frame.Params)
		}
		return r.out.send(ctx, frame)
	}
	acknowledgement := &transport.Frame{
		Method: "notifications/subscriptions/acknowledged",
		Params: rawjson.Set(nil, "notifications", accepted.JSON()),
	}
	if err := send(acknowledgement); err != nil {
		return nil, err
	}
	var sessionDone <-chan struct{}
	if r.session != nil {
		sessionDone = r.session.Done()
	}
	streamCtx, cancel := r.withTokenExpiry(ctx)
	defer cancel()
	g.streamNotifications(streamCtx, subscriber, sessionDone, send)
	if ctx.Err() == nil {
		// The gateway ends the subscription. The specification's page on cancellation requires this
		// notification, and its page on subscriptions recommends the result.
		_ = send(&transport.Frame{Method: "notifications/cancelled", Params: rawjson.Set(nil, "requestId", r.ID)})
	}
	return addSubscriptionID(r.encodeResult(nil)), nil
}

// applyListenFilter subscribes to what params.notifications requests, and returns the part that was accepted.
func (g *Gateway) applyListenFilter(ctx context.Context, r *request, subscriber *session.Subscriber) rawjson.Object {
	filter := rawjson.Members(r.params.Get("notifications"))
	var accepted rawjson.Object
	var kinds []string
	for _, kind := range []string{"tools", "prompts", "resources"} {
		if key := kind + "ListChanged"; string(filter.Get(key)) == "true" {
			kinds = append(kinds, kind)
			accepted = accepted.Set(key, []byte("true"))
		}
	}
	subscriber.WatchLists(kinds...)
	g.hub.InitializeAll(ctx, &r.caller) // a server that is not running reports no changes
	var uris [][]byte
	for _, uri := range rawjson.Items(filter.Get("resourceSubscriptions")) {
		if err := g.subscribeResource(ctx, r, subscriber, rawjson.String(uri)); err == nil {
			uris = append(uris, uri)
		}
	}
	if uris != nil {
		accepted = accepted.Set("resourceSubscriptions", rawjson.Array(uris))
	}
	taskIDs := slices.DeleteFunc(rawjson.Items(filter.Get("taskIds")), func(id []byte) bool {
		return !g.subscribeTask(ctx, r, subscriber, rawjson.String(id))
	})
	if len(taskIDs) > 0 {
		accepted = accepted.Set("taskIds", rawjson.Array(taskIDs))
	}
	return accepted
}
