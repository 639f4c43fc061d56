package transport

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
)

// maxQueuedBytes is the maximum size of the frames queued for a slow caller. Further
// notifications are dropped, so that the connection's reader never blocks.
const maxQueuedBytes = 8 << 20

// An Exchange is one request, with the related notifications, server requests and response.
type Exchange struct {
	// ID is the request's ID, which is also its progress token.
	ID []byte
	// Header is added to an HTTP request.
	Header http.Header
	// Label is passed to Hooks.Trace with the exchange's frames.
	Label string
	// HasCaller is set by the creator if it handles the notifications and server requests delivered to the exchange.
	HasCaller bool

	conn   *Conn
	number int64
	digits [20]byte
	ready  chan struct{}
	abort  context.CancelFunc // closes the request's HTTP stream

	// conn.mu guards these fields.
	queued      []Frame
	queuedBytes int
	response    Frame
	err         error
	isComplete  bool
}

// NewExchange allocates an ID for a request. The caller must close the exchange.
func (c *Conn) NewExchange() *Exchange {
	x := &Exchange{conn: c, ready: make(chan struct{}, 1)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	x.number, x.ID = c.lastID, strconv.AppendInt(x.digits[:0], c.lastID, 10)
	return x
}

// Send sends the request.
func (x *Exchange) Send(ctx context.Context, method string, params []byte) error {
	c := x.conn
	c.mu.Lock()
	c.pending[x.number] = x
	c.mu.Unlock()
	if c.ctx.Err() != nil {
		return fmt.Errorf("%w (%w)", context.Cause(c.ctx), ErrNotSent)
	}
	f := Frame{ID: x.ID, Method: method, Params: params}
	if f.Size() > MaxMessage {
		return ErrTooLarge
	}
	c.traceSent(&f, x.Label)
	return c.transport.send(ctx, &f, x)
}

// Ready returns a channel that receives a value when Poll may return a new frame.
func (x *Exchange) Ready() <-chan struct{} { return x.ready }

// Poll returns the next frame without blocking. The last result is the response or an error.
func (x *Exchange) Poll() (f Frame, ok bool, err error) {
	x.conn.mu.Lock()
	defer x.conn.mu.Unlock()
	if len(x.queued) > 0 {
		f, x.queued = x.queued[0], x.queued[1:]
		x.queuedBytes -= f.Size()
		signal(x.ready)
		return f, true, nil
	}
	return x.response, x.isComplete, x.err
}

// AwaitResponse waits for the response, and discards the frames that precede it.
func (x *Exchange) AwaitResponse(ctx context.Context) (Frame, error) {
	for {
		if f, ok, err := x.Poll(); ok && f.IsResponse() {
			return f, err
		}
		select {
		case <-x.ready:
		case <-ctx.Done():
			return Frame{}, context.Cause(ctx)
		}
	}
}

// Deliver queues f. It returns false if the exchange is complete or its queue is full.
func (x *Exchange) Deliver(f Frame) bool {
	x.conn.mu.Lock()
	defer x.conn.mu.Unlock()
	if x.isComplete || !f.IsResponse() && x.queuedBytes >= maxQueuedBytes {
		return false
	}
	if f.IsResponse() {
		x.complete(f, nil)
	} else {
		x.queued, x.queuedBytes = append(x.queued, f), x.queuedBytes+f.Size()
		signal(x.ready)
	}
	return true
}

func (x *Exchange) fail(err error) {
	x.conn.mu.Lock()
	defer x.conn.mu.Unlock()
	x.complete(Frame{}, err)
}

func (x *Exchange) complete(response Frame, err error) {
	if !x.isComplete {
		x.response, x.err, x.isComplete = response, err, true
		signal(x.ready)
	}
}

// IsComplete reports whether the request has received its response or has failed.
func (x *Exchange) IsComplete() bool {
	x.conn.mu.Lock()
	defer x.conn.mu.Unlock()
	return x.isComplete
}

// Close unregisters the request. If it is still pending and has its own HTTP stream, Close aborts the stream.
func (x *Exchange) Close() {
	x.conn.mu.Lock()
	delete(x.conn.pending, x.number)
	wasComplete := x.isComplete
	x.complete(Frame{}, context.Canceled)
	x.conn.mu.Unlock()
	if x.abort != nil && !wasComplete {
		x.abort()
	}
}

func (x *Exchange) formatLabel() string {
	if x == nil {
		return ""
	}
	return x.Label
}
