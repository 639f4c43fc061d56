package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// ErrNotSent is wrapped by the error of a request that is known not to have run, and is therefore safe to retry.
var ErrNotSent = errors.New("the request was not sent")

// Hooks receive the input that no exchange consumes. They run on the connection's reader goroutine,
// so they must not block.
type Hooks struct {
	// Receive is called for the server's requests and notifications, except for the progress of a pending request.
	// source is the exchange on whose stream the frame arrived, or nil.
	Receive func(f Frame, source *Exchange)
	// NonProtocolOutput is called for output that is not a JSON-RPC message.
	NonProtocolOutput func(text []byte)
	// Trace, unless it is nil, is called for every message.
	Trace func(sent bool, data []byte, label string)
}

// A transport sends frames. x is the exchange of a request, and nil for other frames.
type transport interface {
	send(ctx context.Context, f *Frame, x *Exchange) error
	close()
}

// A Conn is a client's connection to one server.
type Conn struct {
	hooks     Hooks
	transport transport
	ctx       context.Context // cancelled, with the cause, when the connection ends
	cancel    context.CancelCauseFunc

	mu      sync.Mutex
	lastID  int64
	pending map[int64]*Exchange
}

func newConn(hooks Hooks) *Conn {
	c := &Conn{hooks: hooks, pending: map[int64]*Exchange{}}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	return c
}

// Context returns a context that is cancelled when the connection ends. Its cause is the reason.
func (c *Conn) Context() context.Context { return c.ctx }

// Close ends the connection. Pending requests fail with cause.
func (c *Conn) Close(cause error) {
	c.fail(cause)
	c.transport.close()
}

func (c *Conn) fail(cause error) {
	c.cancel(cause)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, x := range c.pending {
		x.complete(Frame{}, context.Cause(c.ctx))
	}
}

// Send sends a notification or a response.
func (c *Conn) Send(ctx context.Context, f Frame) error {
	c.traceSent(&f, "")
	return c.transport.send(ctx, &f, nil)
}

func (c *Conn) traceSent(f *Frame, label string) {
	if c.hooks.Trace != nil {
		c.hooks.Trace(true, f.JSON(), label)
	}
}

// receive dispatches the messages in data, which is a line, an event or an HTTP body.
func (c *Conn) receive(data []byte, source *Exchange) {
	f, err := Decode(data)
	if err == nil {
		c.route(f, data, source)
		return
	}
	messages, remainder := extractMessages(data)
	if len(remainder) > 0 {
		c.hooks.NonProtocolOutput(remainder)
	}
	for _, message := range messages {
		if f, err := Decode(message); err == nil {
			c.route(f, message, source)
		}
	}
	if len(messages) == 0 && bytes.Contains(data, []byte(`"jsonrpc"`)) {
		if x := c.FindExchange(findMalformedResponseID(data)); x != nil {
			x.fail(fmt.Errorf("sent a malformed response: %w", err))
		}
	}
}

func (c *Conn) route(f Frame, data []byte, source *Exchange) {
	x := source
	progress := f.Method == "notifications/progress"
	if progress {
		x = c.FindExchange(rawjson.Get(f.Params, protocol.MetaProgress))
	} else if f.IsResponse() && f.ID != nil {
		x = c.FindExchange(f.ID)
		if x == nil && f.Error != nil {
			x = source // over HTTP the stream identifies the request even if the ID is wrong
		}
	}
	if c.hooks.Trace != nil {
		c.hooks.Trace(false, data, x.formatLabel())
	}
	switch {
	case !f.IsResponse() && !progress:
		c.hooks.Receive(f, source)
	case x != nil && x.Deliver(f):
	case progress:
		c.hooks.Receive(f, source)
	case f.IsResponse() && f.ID == nil:
		c.hooks.NonProtocolOutput(data) // an error for a message that the server could not parse
	}
}

// FindExchange returns the pending exchange with id, or nil. It accepts a quoted id, which some servers return.
func (c *Conn) FindExchange(id []byte) *Exchange {
	if len(id) > 2 && id[0] == '"' {
		id = id[1 : len(id)-1]
	}
	n, err := strconv.ParseInt(string(id), 10, 64)
	if err != nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[n]
}
