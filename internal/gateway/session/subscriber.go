package session

import (
	"bytes"
	"maps"
	"slices"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

// maxQueueLength is the number of distinct notifications that can be queued for one client.
const maxQueueLength = 2000

// A Subscriber queues the notifications that a client receives outside its calls.
type Subscriber struct {
	Principal string
	// OnEnqueue, if set, is called with each notification. It must not block.
	OnEnqueue func(transport.Frame)
	ready     chan struct{}

	mu            sync.Mutex
	listKinds     []string
	subscriptions map[string]func() // the unsubscribe functions, by URI
	queue         []transport.Frame
	closed        bool
}

// NewSubscriber returns a subscriber with no subscriptions.
func NewSubscriber(principal string) *Subscriber {
	return &Subscriber{Principal: principal, ready: make(chan struct{}, 1), subscriptions: map[string]func(){}}
}

// WatchLists selects the lists ("tools", "prompts", "resources") whose changes the client receives.
func (s *Subscriber) WatchLists(kinds ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listKinds = kinds
}

func (s *Subscriber) watchesList(kind string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.listKinds, kind)
}

// Enqueue queues notification without blocking. It drops a duplicate of a queued notification.
func (s *Subscriber) Enqueue(notification transport.Frame) {
	if s.OnEnqueue != nil {
		s.OnEnqueue(notification)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	isDuplicate := func(queued transport.Frame) bool {
		return queued.Method == notification.Method && bytes.Equal(queued.Params, notification.Params)
	}
	if len(s.queue) < maxQueueLength && !slices.ContainsFunc(s.queue, isDuplicate) {
		s.queue = append(s.queue, notification)
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// Ready returns a channel that receives a value when Drain may have notifications to return.
func (s *Subscriber) Ready() <-chan struct{} { return s.ready }

// Drain empties the queue and returns its notifications.
func (s *Subscriber) Drain() []transport.Frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	notifications := s.queue
	s.queue = nil
	return notifications
}

// LookupSubscription reports whether uri is subscribed, and returns the number of subscriptions.
func (s *Subscriber) LookupSubscription(uri string) (exists bool, count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.subscriptions[uri] != nil, len(s.subscriptions)
}

// ListSubscriptions returns the subscribed URIs.
func (s *Subscriber) ListSubscriptions() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.subscriptions))
}

// AddSubscription records a subscription to uri. It calls unsubscribe at once if s is closed or already subscribed.
func (s *Subscriber) AddSubscription(uri string, unsubscribe func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.subscriptions[uri] != nil {
		unsubscribe()
		return
	}
	s.subscriptions[uri] = unsubscribe
}

// RemoveSubscription cancels the subscription to uri, if there is one.
func (s *Subscriber) RemoveSubscription(uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if unsubscribe := s.subscriptions[uri]; unsubscribe != nil {
		unsubscribe()
		delete(s.subscriptions, uri)
	}
}

func (s *Subscriber) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, unsubscribe := range s.subscriptions {
		unsubscribe()
	}
	clear(s.subscriptions)
	s.closed = true
}
