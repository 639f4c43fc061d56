package hub

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/hub/internal/metacache"
)

const (
	defaultStartTimeout = time.Minute
	defaultCallTimeout  = 5 * time.Minute

	minBackoff = 250 * time.Millisecond
	maxBackoff = 30 * time.Second
	// maxBlockingBackoff is the longest backoff that a caller waits for. During a longer one it gets the last error.
	maxBlockingBackoff = 2 * time.Second
)

// An upstream is one configured server and its connections.
type upstream struct {
	Server
	hub      *Hub
	ctx      context.Context // cancelled when the hub is closed or the server is removed
	cancel   context.CancelCauseFunc
	metadata *metacache.Cache[list]
	catalog  catalogState
	record   recordState

	instances         instanceTable // empty if isInstance is set
	isInstance        bool
	instancePrincipal string // the principal that an instance belongs to

	mu        sync.Mutex
	slots     map[slotKey]*slot
	isRemoved bool
}

// A slotKey identifies one of an upstream's connections. The secondary connection serves gateway clients
// whose era differs from the primary's, since a server that supports both eras may behave differently in each.
type slotKey struct {
	principal   string // empty unless Server.Isolate is set
	isSecondary bool
}

// A slot contains the latest attempt for a slotKey, and the state of its backoff.
type slot struct {
	attempt      *startAttempt
	restartCount int // since a connection last served a call or was drained
}

func newUpstream(h *Hub, server Server) *upstream {
	u := &upstream{Server: server, hub: h, slots: map[slotKey]*slot{}}
	u.ctx, u.cancel = context.WithCancelCause(h.ctx)
	u.metadata = newMetadataCache(u)
	u.instances.instances = map[instanceKey]*instance{}
	u.instances.variants.Store(&server.Variants)
	return u
}

// getConfiguredTimeout returns the inactivity timeout that replaces the defaults, or 0.
func (u *upstream) getConfiguredTimeout() time.Duration { return cmp.Or(u.Timeout, u.hub.opts.Timeout) }

// startTimeout returns the inactivity timeout for startup, listings and control requests.
func (u *upstream) startTimeout() time.Duration {
	return cmp.Or(u.getConfiguredTimeout(), defaultStartTimeout)
}

// callTimeout returns the inactivity timeout for calls.
func (u *upstream) callTimeout() time.Duration {
	return cmp.Or(u.getConfiguredTimeout(), defaultCallTimeout)
}

// primaryKey returns the key of caller's primary connection.
func (u *upstream) primaryKey(caller *Caller) slotKey {
	if u.Isolate {
		return slotKey{principal: caller.Principal}
	}
	return slotKey{}
}

func (k slotKey) toSecondary() slotKey { return slotKey{principal: k.principal, isSecondary: true} }

// findAttemptLocked returns the latest attempt for key, or nil.
func (u *upstream) findAttemptLocked(key slotKey) *startAttempt {
	if s := u.slots[key]; s != nil {
		return s.attempt
	}
	return nil
}

// acquireConnection returns an acquired connection, in caller's era if the server supports that era.
func (u *upstream) acquireConnection(ctx context.Context, caller *Caller) (*connection, error) {
	key := u.primaryKey(caller)
	primary, err := u.acquireSlot(ctx, key, caller.Modern)
	if err != nil || primary.isModern == caller.Modern || caller.isLocal || !u.maySupportEra(caller.Modern) {
		return primary, err
	}
	secondary, err := u.acquireSlot(ctx, key.toSecondary(), caller.Modern)
	if err != nil {
		return primary, nil // the hub translates between the eras instead
	}
	primary.release()
	return secondary, nil
}

// acquireSlot returns the acquired connection for key, and waits for the server to start if necessary.
func (u *upstream) acquireSlot(ctx context.Context, key slotKey, prefersModern bool) (*connection, error) {
	for {
		conn, attempt, err := u.acquireOrStart(key, prefersModern)
		if conn != nil || err != nil {
			return conn, err
		}
		select {
		case <-attempt.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if attempt.err != nil {
			return nil, attempt.err
		}
		if attempt.conn.acquire() {
			return attempt.conn, nil
		}
		if !attempt.conn.state.load().isDrained() {
			return nil, attempt.conn.closeError()
		}
	}
}

// acquireOrStart returns the acquired connection for key if it is ready, and otherwise the attempt to wait for.
func (u *upstream) acquireOrStart(key slotKey, prefersModern bool) (*connection, *startAttempt, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	s := u.slots[key]
	switch {
	case u.isRemoved:
		return nil, nil, errReplaced
	case s == nil:
		s = &slot{attempt: u.start(key, prefersModern, 0)}
		u.slots[key] = s
	case !s.attempt.isFinished():
	case s.attempt.conn != nil && s.attempt.conn.acquire():
		return s.attempt.conn, nil, nil
	default:
		if err := u.restartLocked(s); err != nil {
			return nil, nil, err
		}
	}
	return nil, s.attempt, nil
}

// restartLocked replaces the attempt in s, with exponential backoff.
// It returns the previous attempt's error instead if the remaining backoff is too long to wait for.
func (u *upstream) restartLocked(s *slot) error {
	previous := s.attempt
	if previous.conn != nil && (previous.conn.hasServedCall.Load() || previous.conn.state.load().isDrained()) {
		s.restartCount = 0
	}
	var delay time.Duration
	if s.restartCount > 0 {
		backoff := min(minBackoff<<min(s.restartCount-1, 10), maxBackoff)
		delay = time.Until(previous.endTime.Add(backoff))
	}
	if previous.err != nil && delay > 0 && (previous.isSecondary || delay > maxBlockingBackoff) {
		return previous.err
	}
	s.restartCount++
	s.attempt = u.start(previous.slotKey, previous.prefersModern, min(delay, maxBlockingBackoff))
	s.attempt.previousHung = previous.hasHung()
	return nil
}

func (u *upstream) listAttemptsLocked() []*startAttempt {
	var attempts []*startAttempt
	for _, s := range u.slots {
		attempts = append(attempts, s.attempt)
	}
	return attempts
}

// reset stops the server immediately, and discards its in-memory state.
func (u *upstream) reset() {
	u.mu.Lock()
	attempts := u.listAttemptsLocked()
	u.slots = map[slotKey]*slot{}
	u.mu.Unlock()
	u.metadata.Reset()
	u.catalog.reset()
	for _, attempt := range attempts {
		attempt.cancel(errors.New("was restarted"))
		attempt.awaitClosed() // the next process may need the same port or lock
	}
}

// remove drains the server's connections in the background.
func (u *upstream) remove() {
	u.instances.close()
	u.mu.Lock()
	u.isRemoved = true
	attempts := u.listAttemptsLocked()
	u.mu.Unlock()
	u.hub.spawn(func() {
		for _, attempt := range attempts {
			<-attempt.done
			if attempt.conn != nil {
				attempt.conn.drain()
			}
		}
		for _, attempt := range attempts {
			attempt.awaitClosed()
		}
		u.cancel(ErrClosed)
	})
}
