package hub

import (
	"context"
	"errors"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

// maxSendAttempts is the maximum number of connections on which one request is tried.
const maxSendAttempts = 3

// errReplaced reports that Hub.Update replaced an upstream, so the server must be looked up again.
var errReplaced = errors.New("the server's configuration has changed")

// A lease is a reference to caller's connection to server. The connection is acquired on first use.
type lease struct {
	hub    *Hub
	server string
	caller *Caller
	conn   *connection
}

// run calls use with the connection. If use fails with transport.ErrNotSent,
// which guarantees that the request did not run, it is retried on a new connection.
func (l *lease) run(ctx context.Context, use func(*connection) error) error {
	for attemptCount := 1; ; attemptCount++ {
		if err := l.acquire(ctx); err != nil {
			return err
		}
		err := use(l.conn)
		if err == nil || !errors.Is(err, transport.ErrNotSent) || attemptCount == maxSendAttempts {
			return err
		}
		if errors.Is(err, transport.ErrSessionExpired) {
			l.conn.drain()
		}
		l.release()
	}
}

func (l *lease) acquire(ctx context.Context) error {
	for l.conn == nil {
		u, err := l.hub.findInstance(l.server, l.caller)
		if err != nil {
			return err
		}
		l.conn, err = u.acquireConnection(ctx, l.caller)
		if err != nil && !errors.Is(err, errReplaced) {
			return err
		}
	}
	return nil
}

func (l *lease) release() {
	if l.conn != nil {
		l.conn.release()
		l.conn = nil
	}
}

// withConnection calls use with caller's connection to server, and retries as lease.run does.
func (h *Hub) withConnection(ctx context.Context, server string, caller *Caller, use func(*connection) error) error {
	l := lease{hub: h, server: server, caller: caller}
	defer l.release()
	return l.run(ctx, use)
}
