package gateway

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

// stdioBackpressureTimeout is long, because the only client on stdio delays no other client.
const stdioBackpressureTimeout = time.Hour

// A stdioConn is the connection to the single client on stdio.
type stdioConn struct {
	gateway  *Gateway
	session  *session.Session
	writer   *transport.LineWriter
	slots    chan struct{} // one for each request in flight; reading pauses while it is full
	handlers sync.WaitGroup
}

// ServeStdio serves one client until in ends or ctx is cancelled, and responds to every request read by then.
func (g *Gateway) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	c := &stdioConn{
		gateway: g,
		session: session.New(rand.Text(), ""),
		writer:  transport.NewLineWriter(out),
		slots:   make(chan struct{}, 4*g.opts.MaxCalls),
	}
	g.sessions.GetOrAdd(c.session)
	go g.streamNotifications(ctx, c.session.Subscriber, c.session.Done(), func(frame *transport.Frame) error {
		return stdioSender{c, &request{}}.send(ctx, frame)
	})

	drained := make(chan error, 1)
	go func() {
		err := c.readMessages(ctx, in)
		g.sessions.Remove(c.session)
		c.handlers.Wait()
		drained <- err
	}()
	select {
	case err := <-drained:
		<-c.writer.Close()
		return err
	case <-ctx.Done():
		g.sessions.Remove(c.session)
		c.drainRequests()
		return nil
	}
}

// drainRequests waits up to ShutdownGrace for the requests in flight. It acquires every slot instead of waiting for
// readMessages, which may stay blocked in a read.
func (c *stdioConn) drainRequests() {
	deadline := time.After(ShutdownGrace)
	for range cap(c.slots) {
		select {
		case c.slots <- struct{}{}:
		case <-deadline:
			return
		}
	}
	select {
	case <-c.writer.Close():
	case <-deadline:
	}
}

func (c *stdioConn) readMessages(ctx context.Context, in io.Reader) error {
	lines := transport.NewLineReader(in, 64<<10)
	for ctx.Err() == nil {
		line, err := lines.Next()
		switch {
		case errors.Is(err, transport.ErrTooLarge):
			c.writeResponse(&request{}, buildDecodeErrorResponse(nil, err))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		budget, size := c.gateway.requestBudget, countBytes(len(line))
		if len(line) == 0 || size > 0 && !budget.Reserve(ctx, "", size, stdioBackpressureTimeout) {
			continue
		}
		release := func() { budget.Release("", size) }
		if batch := splitBatch(line); batch != nil {
			c.handleBatch(batch, release)
		} else {
			c.handleMessage(line, c.writeResponse, release)
		}
	}
	return nil
}

func (c *stdioConn) handleBatch(batch [][]byte, done func()) {
	responses := make([]*responseBody, len(batch))
	var pending sync.WaitGroup
	for i, message := range batch {
		pending.Add(1)
		collect := func(r *request, frame transport.Frame) { responses[i] = c.gateway.spoolResponse(r, &frame) }
		c.handleMessage(message, collect, pending.Done)
	}
	c.handlers.Go(func() {
		defer done()
		pending.Wait()
		if body := joinBatch(responses); body.size > 0 {
			c.writeBody(body)
		}
	})
}

// handleMessage handles one message, possibly asynchronously. It calls respond if there is a response, and then done.
func (c *stdioConn) handleMessage(message []byte, respond func(*request, transport.Frame), done func()) {
	g, r := c.gateway, &request{}
	var err error
	r.Frame, err = transport.Decode(message)
	if err != nil {
		respond(r, buildDecodeErrorResponse(r.ID, err))
		done()
		return
	}
	if !r.IsRequest() {
		g.traceReceived(r)
		c.session.Receive(r.Frame)
		done()
		return
	}
	r.out = stdioSender{c, r}
	ctx, endCall, err := c.beginCall(r)
	g.traceReceived(r)
	if err != nil {
		respond(r, g.buildErrorResponse(r, err))
		done()
		return
	}
	c.slots <- struct{}{}
	serve := func() {
		response := g.handleRequest(ctx, r)
		cancelled := ctx.Err() != nil
		endCall()
		if !cancelled {
			respond(r, response)
		}
		r.slot.Release()
		done()
		<-c.slots
	}
	if r.Method == "initialize" {
		serve() // synchronously, so that its response precedes those of pipelined requests
	} else {
		c.handlers.Go(func() {
			growStack(0)
			serve()
		})
	}
}

// growStack grows a new goroutine's stack while it is nearly empty. Otherwise the runtime copies the stack several
// times deep in the call path, which is a significant part of the CPU time of a small call.
//
//go:noinline
func growStack(index int) byte {
	var frame [5000]byte
	return frame[index]
}

func (c *stdioConn) beginCall(r *request) (ctx context.Context, endCall func(), err error) {
	if err := r.parseAndValidate(""); err != nil {
		return nil, nil, err
	}
	return r.joinSession(c.session)
}

func (c *stdioConn) writeResponse(r *request, frame transport.Frame) {
	c.gateway.traceSent(r, &frame)
	if countBytes(frame.Size()) > 0 {
		c.writeBody(c.gateway.spoolResponse(r, &frame))
		return
	}
	_ = c.writer.Write(context.Background(), &frame) // a client that closes stdout also closes stdin
}

// writeBody waits until the writer has room, and only then reads body from the spool. It closes body.
func (c *stdioConn) writeBody(body *responseBody) {
	defer body.close()
	_ = c.writer.WriteFunc(context.Background(), func(queue []byte) []byte {
		buffer := bytes.NewBuffer(slices.Grow(queue, body.size+bytes.MinRead+1))
		if err := body.writeTo(buffer); err != nil {
			c.gateway.opts.Logger.Error("cannot read a response from its temporary file", "error", err)
		}
		return buffer.Bytes()
	})
}

// A stdioSender sends the messages of one request on a stdioConn.
type stdioSender struct {
	conn    *stdioConn
	request *request
}

func (s stdioSender) send(ctx context.Context, frame *transport.Frame) error {
	if frame == nil { // stdio needs no keep-alive
		return nil
	}
	s.conn.gateway.traceSent(s.request, frame)
	return s.conn.writer.Write(ctx, frame)
}

func (stdioSender) onDisconnect(func()) func() bool { return func() bool { return true } }
