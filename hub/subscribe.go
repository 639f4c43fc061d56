package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/policy"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A subscriptionKey identifies a resource or a task. name is the member of a notification's params
// that contains id: "uri" or "taskId".
type subscriptionKey struct{ name, id string }

// A subscription is a connection's single subscription to a resource or a task, shared by all subscribers.
type subscription struct {
	subscribers map[*func(json.RawMessage)]bool
	opened      chan struct{}
	err         error // set before opened is closed
	cancel      context.CancelFunc
}

// Subscribe calls onUpdate with the params of each update notification for uri, until stop is called.
// It subscribes again after the server restarts. onUpdate must not block. caller is nil for a local request.
func (h *Hub) Subscribe(
	ctx context.Context, caller *Caller, server, uri string, onUpdate func(json.RawMessage),
) (stop func(), err error) {
	caller = cmp.Or(caller, &h.localCaller)
	// The gateway has no way to ask for approval of a subscription.
	effect := h.newScopeRequest(caller, server).EvaluateServer()
	if effect == policy.Deny {
		return func() {}, fmt.Errorf("%s: %w", server, ErrDenied)
	} else if effect == policy.Ask && !caller.isLocal {
		return func() {}, fmt.Errorf("%s: %w", server, ErrUnapproved)
	}
	deliver := func(params json.RawMessage) {
		if !h.hidesItems(caller, server) { // the rules may have changed since
			onUpdate(params)
		}
	}
	return h.subscribe(ctx, caller, server, subscriptionKey{"uri", uri}, deliver)
}

// SubscribeTask is like Subscribe, for the status notifications of a modern server's task.
// It does not check that the task belongs to caller.
func (h *Hub) SubscribeTask(
	ctx context.Context, caller *Caller, server, taskID string, onUpdate func(json.RawMessage),
) (stop func(), err error) {
	return h.subscribe(ctx, cmp.Or(caller, &h.localCaller), server, subscriptionKey{"taskId", taskID}, onUpdate)
}

func (h *Hub) subscribe(
	ctx context.Context, caller *Caller, server string, key subscriptionKey, onUpdate func(json.RawMessage),
) (stop func(), err error) {
	subscriptionCtx, stop := context.WithCancel(h.ctx)
	firstResult := make(chan error, 1)
	go func() {
		hasOpened, backoff := false, minBackoff
		onOpen := func() {
			backoff = minBackoff / 2
			if !hasOpened {
				hasOpened = true
				firstResult <- nil
			}
		}
		for {
			err := h.withConnection(subscriptionCtx, server, caller, func(conn *connection) error {
				return conn.subscribe(subscriptionCtx, key, &onUpdate, onOpen)
			})
			if !hasOpened {
				firstResult <- wrapWithServerName(server, err)
				return
			}
			if errors.Is(err, ErrUnknownServer) || !sleep(subscriptionCtx, backoff) {
				return
			}
			backoff = min(2*backoff, maxBackoff)
		}
	}()
	select {
	case err = <-firstResult:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		stop()
	}
	return stop, err
}

// subscribe calls onOpen when the subscription is active, and returns when ctx is done or the connection ends.
func (c *connection) subscribe(
	ctx context.Context, key subscriptionKey, onUpdate *func(json.RawMessage), onOpen func(),
) error {
	s := c.addSubscriber(key, onUpdate)
	defer c.removeSubscriber(key, onUpdate)
	select {
	case <-s.opened:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if s.err != nil {
		return s.err
	}
	onOpen()
	select {
	case <-ctx.Done():
	case <-c.transport.Context().Done():
	case <-c.draining:
	}
	return nil
}

func (c *connection) addSubscriber(key subscriptionKey, onUpdate *func(json.RawMessage)) *subscription {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.subscriptions[key]
	if s == nil {
		ctx, cancel := context.WithCancel(c.transport.Context())
		s = &subscription{subscribers: map[*func(json.RawMessage)]bool{}, opened: make(chan struct{}), cancel: cancel}
		c.subscriptions[key] = s
		go c.runSubscription(ctx, key, s)
	}
	s.subscribers[onUpdate] = true
	return s
}

func (c *connection) removeSubscriber(key subscriptionKey, onUpdate *func(json.RawMessage)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.subscriptions[key]
	delete(s.subscribers, onUpdate)
	if len(s.subscribers) == 0 {
		delete(c.subscriptions, key)
		s.cancel()
	}
}

// runSubscription keeps the server subscribed to key until ctx is done.
func (c *connection) runSubscription(ctx context.Context, key subscriptionKey, s *subscription) {
	onOpen := func(err error) {
		s.err = err
		close(s.opened)
	}
	ids := rawjson.Marshal([]string{key.id})
	switch {
	case c.isModern && key.name == "taskId":
		c.listen(ctx, rawjson.Set(nil, "taskIds", ids), onOpen, func() {})
		return
	case c.isModern:
		c.listen(ctx, rawjson.Set(nil, "resourceSubscriptions", ids), onOpen, func() {})
		return
	case key.name == "taskId":
		onOpen(errors.New("a legacy server has no subscriptions to tasks"))
		return
	}
	c.subscribeMu.Lock()
	onOpen(c.sendSubscriptionRequest("resources/subscribe", key.id))
	c.subscribeMu.Unlock()
	if s.err != nil {
		return
	}
	<-ctx.Done()

	// The lock and the check prevent this unsubscribe from cancelling a newer subscription to the same URI.
	c.subscribeMu.Lock()
	defer c.subscribeMu.Unlock()
	c.mu.Lock()
	isReplaced := c.subscriptions[key] != nil
	c.mu.Unlock()
	if !isReplaced {
		_ = c.sendSubscriptionRequest("resources/unsubscribe", key.id)
	}
}

func (c *connection) sendSubscriptionRequest(method, uri string) error {
	ctx, cancel := context.WithTimeout(c.transport.Context(), c.upstream.startTimeout())
	defer cancel()
	_, err := c.sendControlRequest(ctx, method, rawjson.Set(nil, "uri", rawjson.Quote(uri)), nil)
	return err
}

// notifySubscribers passes a notification's params to the subscribers of the URI or task ID in its member name.
// A subscription to a URI includes the URIs below it.
func (c *connection) notifySubscribers(name string, params []byte) {
	params = protocol.WithoutMeta(rawjson.Members(params), protocol.MetaSubscription).JSON()
	id := rawjson.String(rawjson.Get(params, name))
	var subscribers []*func(json.RawMessage)
	c.mu.Lock()
	for key, s := range c.subscriptions {
		isParent := name == "uri" && strings.HasPrefix(id, strings.TrimSuffix(key.id, "/")+"/")
		if key.name == name && (key.id == id || isParent) {
			subscribers = slices.AppendSeq(subscribers, maps.Keys(s.subscribers))
		}
	}
	c.mu.Unlock()
	for _, onUpdate := range subscribers {
		(*onUpdate)(params)
	}
}
