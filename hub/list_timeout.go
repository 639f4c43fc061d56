package hub

import (
	"context"
	"slices"
	"time"
)

const (
	// listTimeout is the maximum time by which one server delays a listing of all servers.
	listTimeout = 4 * time.Second
	// hungListTimeout replaces listTimeout for a server that hung in its last start.
	hungListTimeout = 100 * time.Millisecond
)

// runWithListTimeout runs fetch, and returns ErrStarting after listTimeout.
// If fetch succeeds after the timeout, it emits one event of lateKind.
func runWithListTimeout[T any](
	ctx context.Context, u *upstream, caller *Caller, lateKind EventKind, fetch func() (T, error),
) (T, error) {
	key := u.primaryKey(caller)
	ctx, cancel := context.WithDeadline(ctx, u.getListDeadline(key))
	defer cancel()

	type outcome struct {
		value T
		err   error
	}
	fetched := make(chan outcome)
	go func() {
		value, err := fetch()
		select {
		case fetched <- outcome{value, err}:
		case <-ctx.Done():
			// With an event for every late result, a client would list a slow server in an endless loop.
			if err == nil && u.recordLateEvent(key, lateKind) {
				u.hub.emit(Event{Kind: lateKind, Server: u.Name, Principal: key.principal})
			}
		}
	}()
	select {
	case result := <-fetched:
		return result.value, result.err
	case <-ctx.Done():
		var zero T
		return zero, &ServerError{Server: u.Name, Err: ErrStarting}
	}
}

// getListDeadline returns the deadline of a listing. The time that the server has spent starting counts against it.
func (u *upstream) getListDeadline(key slotKey) time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	now, attempt := time.Now(), u.findAttemptLocked(key)
	switch {
	case attempt == nil:
	case attempt.hasHung():
		return now.Add(hungListTimeout)
	case !attempt.isFinished() && attempt.startTime.Before(now):
		return attempt.startTime.Add(listTimeout)
	}
	return now.Add(listTimeout)
}

// recordLateEvent reports whether this is the first late event of kind for the current attempt of key.
func (u *upstream) recordLateEvent(key slotKey, kind EventKind) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	attempt := u.findAttemptLocked(key)
	if attempt == nil || slices.Contains(attempt.lateEvents, kind) {
		return false
	}
	attempt.lateEvents = append(attempt.lateEvents, kind)
	return true
}
