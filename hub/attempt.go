package hub

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/process/sandbox"
)

// A startAttempt is one start of a server. It yields a connection or an error.
type startAttempt struct {
	slotKey
	prefersModern bool
	previousHung  bool // the previous attempt in the slot hung
	startTime     time.Time
	stderr        outputTail
	stdout        outputTail // only output that is not a protocol message
	sandboxed     atomic.Pointer[sandbox.Process]
	cancel        context.CancelCauseFunc
	done          chan struct{}

	// These fields are set under upstream.mu before done is closed.
	endTime time.Time
	conn    *connection
	err     error

	lateEvents []EventKind // the kinds that runWithListTimeout has emitted; guarded by upstream.mu
}

func (a *startAttempt) isFinished() bool { return !a.endTime.IsZero() }

// hasHung reports whether the attempt failed after more than listTimeout.
// While it is in progress, the result is that of the previous attempt.
func (a *startAttempt) hasHung() bool {
	if !a.isFinished() {
		return a.previousHung
	}
	return a.err != nil && a.endTime.Sub(a.startTime) >= listTimeout
}

// start begins an attempt after delay. The attempt continues even if the caller that triggered it is cancelled.
func (u *upstream) start(key slotKey, prefersModern bool, delay time.Duration) *startAttempt {
	attempt := &startAttempt{
		slotKey: key, prefersModern: prefersModern, startTime: time.Now().Add(max(delay, 0)), done: make(chan struct{}),
	}
	newEmitter := func(kind EventKind) func(string) {
		return func(line string) { u.hub.emit(Event{Kind: kind, Server: u.Name, Principal: key.principal, Text: line}) }
	}
	attempt.stderr.onLine = newEmitter(EventStderr)
	attempt.stdout.onLine = newEmitter(EventNonProtocolOutput)
	ctx, cancel := context.WithCancelCause(u.ctx)
	attempt.cancel = cancel
	if !u.hub.spawn(func() { u.runAttempt(ctx, attempt) }) {
		attempt.endTime, attempt.err = time.Now(), attempt.newServerError(u.Name, ErrClosed)
		close(attempt.done)
	}
	return attempt
}

// runAttempt opens a connection, and closes it when its transport ends or ctx is done.
func (u *upstream) runAttempt(ctx context.Context, attempt *startAttempt) {
	defer attempt.cancel(nil)
	emitState := func(err error) {
		if ctx.Err() != nil || attempt.isSecondary && attempt.conn == nil {
			err = nil // neither a deliberate stop nor an unsupported second era is a failure
		}
		u.hub.emit(Event{Kind: EventState, Server: u.Name, Principal: attempt.principal, Err: err})
	}
	emitState(nil)
	sleep(ctx, time.Until(attempt.startTime))
	conn, err := u.openConnection(ctx, attempt)

	u.mu.Lock()
	attempt.endTime, attempt.conn = time.Now(), conn
	if err != nil {
		attempt.err = attempt.newServerError(u.Name, err)
	}
	isRemoved := u.isRemoved
	u.mu.Unlock()
	close(attempt.done)
	emitState(attempt.err)
	if err != nil {
		return
	}
	if isRemoved {
		conn.drain()
	}
	select {
	case <-conn.transport.Context().Done():
	case <-ctx.Done():
	}
	conn.close(cmp.Or(context.Cause(ctx), ErrClosed), stopGracePeriod)
	emitState(conn.closeError())
}

// newServerError returns err with the server's last output lines.
func (a *startAttempt) newServerError(server string, err error) error {
	const maxStderrLines, maxStdoutLines, maxExplainedLines = 8, 3, 40
	// Node and Java print the cause before the stack frames, which would displace it.
	stderr := slices.DeleteFunc(a.stderr.getLastLines(maxTailLines), func(line string) bool {
		return strings.HasPrefix(line, "    at ") || strings.HasPrefix(line, "\tat ")
	})
	denials := a.explainDenials(strings.Join(stderr[max(0, len(stderr)-maxExplainedLines):], "\n"))
	stderr = stderr[max(0, len(stderr)-maxStderrLines):]
	return &ServerError{
		Server: server, Err: err, Stderr: stderr, NonProtocolOutput: a.stdout.getLastLines(maxStdoutLines),
		SandboxDenials: denials,
	}
}

// awaitClosed blocks until the attempt has failed or its connection is closed.
func (a *startAttempt) awaitClosed() {
	<-a.done
	if a.conn != nil {
		<-a.conn.closed
	}
}

// sleep waits for duration, and returns false if ctx is done.
func sleep(ctx context.Context, duration time.Duration) bool {
	if duration > 0 {
		select {
		case <-time.After(duration):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
