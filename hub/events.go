package hub

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// An EventKind is the type of an Event.
type EventKind string

// The event kinds. The kinds for list changes equal the names of the corresponding capabilities.
const (
	EventState             EventKind = "state" // the server's Status has changed
	EventTools             EventKind = "tools"
	EventPrompts           EventKind = "prompts"
	EventResources         EventKind = "resources"
	EventStderr            EventKind = "stderr"       // Text is a stderr line
	EventNonProtocolOutput EventKind = "noise"        // Text is stdout output that is not a protocol message
	EventWarning           EventKind = "warning"      // Text describes invalid data that was ignored
	EventNotice            EventKind = "notification" // Method and Params are a notification that no call received
)

// An Event reports something that is not part of a call's result.
type Event struct {
	Kind      EventKind
	Server    string // empty if the set of servers has changed
	Principal string // set for an isolated server
	Text      string
	Method    string
	Params    json.RawMessage
	Err       error // for EventState, if the server has failed
}

// Watch calls watcher for every event until stop is called.
// watcher must not block, and must be safe for concurrent use.
func (h *Hub) Watch(watcher func(Event)) (stop func()) { return h.watchers.add(watcher) }

func (h *Hub) emit(event Event) {
	for _, watcher := range h.watchers.load() {
		(*watcher)(event)
	}
}

// emitListChanges emits a change event for every list of server.
func (h *Hub) emitListChanges(server string) {
	for _, kind := range []EventKind{EventTools, EventPrompts, EventResources} {
		h.emit(Event{Kind: kind, Server: server})
	}
}

// A Frame is one traced JSON-RPC message.
type Frame struct {
	Time time.Time
	// Server is the peer's name. If the peer is a gateway's client, Client is set instead.
	Server, Client string
	// Sent is true for a message to the peer, and false for a message from it.
	Sent  bool
	Label string
	Data  json.RawMessage
}

type labelKey struct{}

// WithLabel returns a context whose requests have label as their Frame.Label.
func WithLabel(ctx context.Context, label string) context.Context {
	return context.WithValue(ctx, labelKey{}, label)
}

// A callbackList is a copy-on-write list, so that readers take no lock. The zero value is empty.
type callbackList[T any] struct {
	mu        sync.Mutex // serializes writers
	callbacks atomic.Pointer[[]*T]
}

func (l *callbackList[T]) load() []*T {
	if callbacks := l.callbacks.Load(); callbacks != nil {
		return *callbacks
	}
	return nil
}

func (l *callbackList[T]) add(callback T) (remove func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.callbacks.Store(new(append(slices.Clone(l.load()), &callback)))
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.callbacks.Store(new(slices.DeleteFunc(slices.Clone(l.load()), func(c *T) bool { return c == &callback })))
	}
}
