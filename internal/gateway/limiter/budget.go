package limiter

import (
	"context"
	"sync"
	"time"
)

// A Budget bounds the bytes that all principals reserve, and the share of each. It is safe for concurrent use.
type Budget struct {
	total, share, guaranteed int

	mu          sync.Mutex
	used        int
	byPrincipal map[string]int
	released    chan struct{} // created by a waiter, and closed by the next Release
}

// NewBudget returns a budget of total bytes, of which one principal may reserve share. Each principal may reserve
// guaranteed bytes even if the total is exhausted.
func NewBudget(total, share, guaranteed int) *Budget {
	return &Budget{total: total, share: share, guaranteed: guaranteed, byPrincipal: map[string]int{}}
}

// Used returns the number of reserved bytes.
func (b *Budget) Used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// TryReserve reserves size bytes for principal if they are available, and reports whether it did.
func (b *Budget) TryReserve(principal string, size int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reserveLocked(principal, size)
}

func (b *Budget) reserveLocked(principal string, size int) bool {
	principalUsage := b.byPrincipal[principal]
	// A principal's only reservation may exceed the share, since such a message could otherwise never be admitted.
	fitsShare := principalUsage == 0 || principalUsage+size <= b.share
	if principalUsage+size > b.guaranteed && (!fitsShare || b.used+size > b.total) {
		return false
	}
	b.used += size
	b.byPrincipal[principal] += size
	return true
}

// Reserve waits until size bytes are available for principal, and reserves them.
// It reports false if ctx is cancelled or timeout elapses first.
func (b *Budget) Reserve(ctx context.Context, principal string, size int, timeout time.Duration) bool {
	return b.waitUntil(ctx, timeout, func() bool { return b.reserveLocked(principal, size) })
}

// WaitBelow waits until principal has reserved less than threshold.
// It reports false if ctx is cancelled or timeout elapses first.
func (b *Budget) WaitBelow(ctx context.Context, principal string, threshold int, timeout time.Duration) bool {
	return b.waitUntil(ctx, timeout, func() bool { return b.byPrincipal[principal] < threshold })
}

// waitUntil evaluates condition, with b.mu locked, immediately and after each Release.
func (b *Budget) waitUntil(ctx context.Context, timeout time.Duration, condition func() bool) bool {
	var deadline <-chan time.Time
	for {
		b.mu.Lock()
		if condition() {
			b.mu.Unlock()
			return true
		}
		if b.released == nil {
			b.released = make(chan struct{})
		}
		released := b.released
		b.mu.Unlock()
		if deadline == nil {
			deadline = time.After(timeout)
		}
		select {
		case <-released:
		case <-deadline:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// Release returns size bytes that principal reserved.
func (b *Budget) Release(principal string, size int) {
	if size == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= size
	b.byPrincipal[principal] -= size
	if b.byPrincipal[principal] == 0 {
		delete(b.byPrincipal, principal)
	}
	if b.released != nil {
		close(b.released)
		b.released = nil
	}
}
