package session

import (
	"maps"
	"slices"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

// A SubscriberSet contains the active subscribers. Its zero value is empty, and it is safe for concurrent use.
type SubscriberSet struct {
	mu      sync.Mutex
	members map[*Subscriber]struct{}
}

// Len returns the number of subscribers.
func (set *SubscriberSet) Len() int {
	set.mu.Lock()
	defer set.mu.Unlock()
	return len(set.members)
}

// Add inserts s.
func (set *SubscriberSet) Add(s *Subscriber) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.members == nil {
		set.members = map[*Subscriber]struct{}{}
	}
	set.members[s] = struct{}{}
}

// Remove deletes s and cancels its subscriptions.
func (set *SubscriberSet) Remove(s *Subscriber) {
	set.mu.Lock()
	delete(set.members, s)
	set.mu.Unlock()
	s.close()
}

// RemoveFunc removes the subscribers for which match returns true.
func (set *SubscriberSet) RemoveFunc(match func(*Subscriber) bool) {
	for _, s := range set.copySubscribers() {
		if match(s) {
			set.Remove(s)
		}
	}
}

// NotifyListChanged notifies the subscribers of principal that watch the list kind. An empty principal selects all.
func (set *SubscriberSet) NotifyListChanged(kind, principal string) {
	for _, s := range set.copySubscribers() {
		if s.watchesList(kind) && (principal == "" || principal == s.Principal) {
			s.Enqueue(transport.Frame{Method: "notifications/" + kind + "/list_changed"})
		}
	}
}

func (set *SubscriberSet) copySubscribers() []*Subscriber {
	set.mu.Lock()
	defer set.mu.Unlock()
	return slices.Collect(maps.Keys(set.members))
}
