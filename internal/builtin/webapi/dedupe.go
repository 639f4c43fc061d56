package webapi

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"
)

// DuplicateWindow is how long after a write an identical write counts as a duplicate.
const DuplicateWindow = 5 * time.Minute

// A Write is a non-idempotent request that produces a result of type T.
type Write[T any] struct {
	// Content is the text that is sent.
	Content string
	// HasSameTarget reports whether previous, the result of a write with equal Content, went to the same target.
	HasSameTarget func(previous T) bool
	// Repeat sends the write even if it is a duplicate.
	Repeat bool
	Send   func() (T, error)
}

// A Deduplicator suppresses writes that one caller repeats within DuplicateWindow. Its state is in memory, so
// separate processes do not affect each other. The zero value is ready to use.
type Deduplicator[T any] struct {
	mu        sync.Mutex
	inflight  map[writeKey]chan struct{} // closed when the write returns
	completed []completedWrite[T]        // oldest first
}

type writeKey struct {
	callerID    string
	contentHash [sha256.Size]byte
}

type completedWrite[T any] struct {
	key       writeKey
	expiresAt time.Time
	result    T
}

// Do sends write, or returns the result of the write that it duplicates. A failed write is not recorded.
func (d *Deduplicator[T]) Do(ctx context.Context, write Write[T]) (result T, isDuplicate bool, err error) {
	key := writeKey{getCallState(ctx).caller.ID, sha256.Sum256([]byte(write.Content))}
	unlock, err := d.lockKey(ctx, key)
	if err != nil {
		return result, false, err
	}
	defer unlock()
	if previous, ok := d.findCompleted(key, write.HasSameTarget); ok && !write.Repeat {
		return previous, true, nil
	}
	result, err = write.Send()
	if err != nil {
		return result, false, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.completed = append(d.completed, completedWrite[T]{key, time.Now().Add(DuplicateWindow), result})
	return result, false, nil
}

// lockKey waits until no other write with key is in flight, so that concurrent duplicates are detected too.
func (d *Deduplicator[T]) lockKey(ctx context.Context, key writeKey) (unlock func(), err error) {
	d.mu.Lock()
	for d.inflight[key] != nil {
		otherDone := d.inflight[key]
		d.mu.Unlock()
		select {
		case <-otherDone:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		d.mu.Lock()
	}
	defer d.mu.Unlock()
	if d.inflight == nil {
		d.inflight = map[writeKey]chan struct{}{}
	}
	done := make(chan struct{})
	d.inflight[key] = done
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.inflight, key)
		close(done)
	}, nil
}

// findCompleted evicts expired writes and returns the result of the first remaining one that matches.
func (d *Deduplicator[T]) findCompleted(key writeKey, hasSameTarget func(T) bool) (result T, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	d.completed = slices.DeleteFunc(d.completed, func(write completedWrite[T]) bool {
		return now.After(write.expiresAt)
	})
	for _, write := range d.completed {
		if write.key == key && hasSameTarget(write.result) {
			return write.result, true
		}
	}
	return result, false
}
