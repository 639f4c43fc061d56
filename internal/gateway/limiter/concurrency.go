// Package limiter bounds the resources that one principal can use in the gateway.
package limiter

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
)

const (
	// CodeOverloaded is the JSON-RPC error code for an exceeded limit. It is outside the reserved range.
	CodeOverloaded = 429
	// QueueTimeout is how long a call waits for a slot before it is rejected.
	QueueTimeout = 5 * time.Second
	// queueFactor is the number of calls that may wait, per slot.
	queueFactor = 4
)

// NewOverloadedError returns the JSON-RPC error for an exceeded limit.
func NewOverloadedError(reason string) error {
	return &hub.RPCError{Code: CodeOverloaded, Message: reason + "; try again shortly"}
}

// Concurrency limits the calls in flight for each pair of principal and server, so that neither a busy client nor an
// unresponsive server uses the capacity of others.
type Concurrency struct {
	maxCalls int

	mu         sync.RWMutex
	semaphores map[semaphoreKey]*Semaphore
}

type semaphoreKey struct{ principal, server string }

// NewConcurrency returns a limiter that admits maxCalls concurrent calls for each pair.
func NewConcurrency(maxCalls int) *Concurrency {
	return &Concurrency{maxCalls: maxCalls, semaphores: map[semaphoreKey]*Semaphore{}}
}

// Acquire takes a slot for a call by principal to server, and returns the semaphore to release. It fails if the
// queue is full, or if no slot becomes free within QueueTimeout.
func (c *Concurrency) Acquire(ctx context.Context, principal, server string) (*Semaphore, error) {
	semaphore := c.getOrCreateSemaphore(semaphoreKey{principal, server})
	return semaphore, semaphore.acquire(ctx)
}

// InFlight returns the number of slots in use.
func (c *Concurrency) InFlight() (count int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, semaphore := range c.semaphores {
		count += len(semaphore.slots)
	}
	return count
}

// DeleteUnused frees the semaphores that no call has requested since the previous DeleteUnused, and that are empty.
func (c *Concurrency) DeleteUnused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.semaphores, func(_ semaphoreKey, s *Semaphore) bool {
		return !s.wasRequested.Swap(false) && len(s.slots) == 0
	})
}

func (c *Concurrency) getOrCreateSemaphore(key semaphoreKey) *Semaphore {
	c.mu.RLock()
	semaphore := c.semaphores[key]
	if semaphore != nil {
		semaphore.wasRequested.Store(true)
	}
	c.mu.RUnlock()
	if semaphore != nil {
		return semaphore
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.semaphores[key] == nil {
		c.semaphores[key] = &Semaphore{
			slots: make(chan struct{}, c.maxCalls),
			queue: make(chan struct{}, queueFactor*c.maxCalls),
		}
	}
	c.semaphores[key].wasRequested.Store(true)
	return c.semaphores[key]
}

// A Semaphore is a counting semaphore with a bounded wait queue.
type Semaphore struct {
	slots        chan struct{}
	queue        chan struct{}
	wasRequested atomic.Bool
}

func (s *Semaphore) acquire(ctx context.Context) error {
	select {
	case s.slots <- struct{}{}:
		return nil
	default:
	}
	select {
	case s.queue <- struct{}{}:
		defer func() { <-s.queue }()
		select {
		case s.slots <- struct{}{}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(QueueTimeout):
		}
	default:
	}
	return NewOverloadedError(fmt.Sprintf("the limit of %d calls in flight on this server is reached", cap(s.slots)))
}

// Release frees the slot that Acquire took.
func (s *Semaphore) Release() { <-s.slots }
