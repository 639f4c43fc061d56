package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/hub/internal/metacache"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

const (
	// probeTimeout is how long the probe waits for server/discover before it also sends initialize.
	// A server that ignores server/discover is indistinguishable from one that starts slowly.
	probeTimeout = 1500 * time.Millisecond
	// probeGracePeriod is how long the probe still waits for server/discover after the response to initialize.
	probeGracePeriod = 100 * time.Millisecond
)

// A handshakeFunc performs the handshake on a new connection.
type handshakeFunc func(*connection, context.Context) (handshakeResult, error)

// openConnection starts the server and negotiates the era, within the start timeout.
func (u *upstream) openConnection(ctx context.Context, attempt *startAttempt) (*connection, error) {
	timeout := u.startTimeout()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave no answer within %v of starting", timeout))
	defer cancel()

	handshake, isProbe := u.selectHandshake(attempt)
	useSSE := u.Transport == "sse"
	conn, err := u.connect(ctx, attempt, useSSE, handshake)
	switch {
	case isProbe && isExitError(err):
		// Some servers exit if the first request is not initialize.
		attempt.stderr.clear()
		attempt.stdout.clear()
		conn, err = u.connect(ctx, attempt, false, (*connection).initialize)
		if err == nil {
			u.setEra(metacache.EraLegacyOnly)
		}
	case suggestsSSE(err) && !useSSE && !attempt.isSecondary && u.pinnedRevision() != protocol.Modern:
		if sseConn, sseErr := u.connect(ctx, attempt, true, (*connection).initialize); sseErr == nil {
			u.setEra(metacache.EraLegacyOnly)
			return sseConn, nil
		}
	}
	if err != nil && attempt.isSecondary && !errors.Is(ctx.Err(), context.Canceled) && !u.isOutage(err) {
		u.markEraUnsupported(attempt.prefersModern)
	} else if isExitError(err) && !attempt.isSecondary {
		u.evictStoredTools()
	}
	return conn, err
}

func (u *upstream) selectHandshake(attempt *startAttempt) (handshake handshakeFunc, isProbe bool) {
	pinned := u.pinnedRevision()
	switch {
	case pinned == protocol.Modern, attempt.isSecondary && attempt.prefersModern:
		return (*connection).discover, false
	case pinned != "", attempt.isSecondary, u.Transport == "sse":
		return (*connection).initialize, false
	case !attempt.prefersModern, u.metadata.Get().Era == metacache.EraLegacyOnly:
		return (*connection).initializeOrDiscover, false
	}
	return (*connection).probeEra, true
}

// connect dials the server and performs handshake. It returns a connection in stateReady.
func (u *upstream) connect(
	ctx context.Context, attempt *startAttempt, useSSE bool, handshake handshakeFunc,
) (*connection, error) {
	conn, err := u.dial(ctx, attempt, useSSE)
	if err != nil {
		return nil, err
	}
	result, err := handshake(conn, ctx)
	if err == nil {
		err = conn.completeHandshake(ctx, result)
	}
	if err != nil {
		conn.close(err, 0)
		return nil, err
	}
	return conn, nil
}

// probeEra tries the modern handshake, and falls back to the legacy one.
func (c *connection) probeEra(ctx context.Context) (handshakeResult, error) {
	type outcome struct {
		result handshakeResult
		err    error
	}
	discovered := make(chan outcome, 1)
	go func() {
		result, err := c.discover(ctx)
		discovered <- outcome{result, err}
	}()
	var timeout <-chan time.Time
	if c.upstream.Open == nil && !c.upstream.isKnownModern() {
		timeout = time.After(min(probeTimeout, c.upstream.startTimeout()/2))
	}
	var legacy outcome
	select {
	case modernResult := <-discovered:
		if !isEraRejection(modernResult.err) {
			return modernResult.result, modernResult.err
		}
		legacy.result, legacy.err = c.initialize(ctx)
	case <-timeout:
		legacy.result, legacy.err = c.initialize(ctx)
		if isEraRejection(legacy.err) {
			if modernResult := <-discovered; modernResult.err == nil {
				return modernResult.result, nil
			}
		}
		select {
		case modernResult := <-discovered:
			if modernResult.err == nil && c.transport.HasPerRequestStreams() {
				return modernResult.result, nil
			}
			if modernResult.err == nil {
				return legacy.result, legacy.err // on a shared stream the later handshake applies
			}
		case <-time.After(probeGracePeriod):
		}
	}
	if legacy.err == nil {
		c.upstream.setEra(metacache.EraLegacyOnly)
	}
	return legacy.result, legacy.err
}

// initializeOrDiscover tries the legacy handshake, and falls back to the modern one.
func (c *connection) initializeOrDiscover(ctx context.Context) (handshakeResult, error) {
	result, err := c.initialize(ctx)
	if isEraRejection(err) {
		if modernResult, modernErr := c.discover(ctx); modernErr == nil {
			c.upstream.markEraUnsupported(false)
			return modernResult, nil
		}
	}
	return result, err
}

// isOutage reports whether err is a remote server's failure that is unrelated to the era of the handshake.
func (u *upstream) isOutage(err error) bool {
	if status, ok := errors.AsType[*transport.StatusError](err); ok && status.Code > http.StatusNotImplemented {
		return true
	}
	return u.URL != "" && !isEraRejection(err)
}

func isExitError(err error) bool {
	_, ok := errors.AsType[*exitError](err)
	return ok
}

// suggestsSSE reports whether err is an HTTP status that an HTTP+SSE server returns for a POST to its URL.
func suggestsSSE(err error) bool {
	status, ok := errors.AsType[*transport.StatusError](err)
	codes := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}
	return ok && slices.Contains(codes, status.Code)
}

// isEraRejection reports whether a handshake failed with an error that the other era's handshake may avoid.
func isEraRejection(err error) bool {
	if status, ok := errors.AsType[*transport.StatusError](err); ok {
		codes := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}
		return !slices.Contains(codes, status.Code)
	}
	return isRPCError(err) || errors.Is(err, errNotModern)
}
