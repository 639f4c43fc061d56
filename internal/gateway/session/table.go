package session

import (
	"sync"
	"time"
)

const (
	// IdleTTL is how long a session with no stream and no call is kept.
	IdleTTL = 24 * time.Hour
	// idleTTLWhenFull replaces IdleTTL when the table is full.
	idleTTLWhenFull = 5 * time.Minute
)

// A Table contains the open sessions, by ID.
type Table struct {
	capacity int
	onRemove func(*Session)

	mu       sync.RWMutex
	sessions map[string]*Session
}

// NewTable returns a table for at most capacity sessions. It calls onRemove once for each session that it removes.
func NewTable(capacity int, onRemove func(*Session)) *Table {
	return &Table{capacity: capacity, onRemove: onRemove, sessions: map[string]*Session{}}
}

// Len returns the number of sessions.
func (t *Table) Len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.sessions)
}

// Get returns the session with that id, or nil.
func (t *Table) Get(id string) *Session {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.sessions[id]
}

// GetOrAdd returns the session with the ID of s, and inserts s if there is none. It returns nil if the table is full
// even after idle sessions have been removed.
func (t *Table) GetOrAdd(s *Session) *Session {
	if t.Len() >= t.capacity {
		t.TerminateIdle(idleTTLWhenFull)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sessions[s.ID] == nil && len(t.sessions) < t.capacity {
		t.sessions[s.ID] = s
	}
	return t.sessions[s.ID]
}

// Remove deletes s. Its calls continue, but their requests for input fail.
func (t *Table) Remove(s *Session) {
	t.mu.Lock()
	exists := t.sessions[s.ID] == s
	if exists {
		delete(t.sessions, s.ID)
	}
	t.mu.Unlock()
	if exists {
		close(s.done)
		t.onRemove(s)
	}
}

// Terminate removes s and cancels its calls.
func (t *Table) Terminate(s *Session) {
	t.Remove(s)
	s.CancelCalls()
}

// TerminateIdle terminates the sessions that have been idle for longer than ttl.
func (t *Table) TerminateIdle(ttl time.Duration) {
	for _, s := range t.Select(func(s *Session) bool { return s.isIdle(ttl) }) {
		t.Terminate(s)
	}
}

// Select returns the sessions for which match returns true.
func (t *Table) Select(match func(*Session) bool) (matches []*Session) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, s := range t.sessions {
		if match(s) {
			matches = append(matches, s)
		}
	}
	return matches
}
