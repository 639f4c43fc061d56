package hub

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/plainhttp"
)

const (
	// stopGracePeriod is how long a server has to exit after its stdin is closed.
	stopGracePeriod = 500 * time.Millisecond
	// exitGracePeriod is the maximum wait between the end of a process's stdout and its exit, in either order.
	exitGracePeriod = 2 * time.Second
)

// An exitError reports that a server's process exited.
type exitError struct{ message string }

func (e *exitError) Error() string { return e.message }

// dial returns a connection in stateHandshaking. useSSE selects the HTTP+SSE transport for a URL.
func (u *upstream) dial(ctx context.Context, attempt *startAttempt, useSSE bool) (*connection, error) {
	conn := newConnection(u, attempt)
	hooks := transport.Hooks{Receive: conn.handleFrame, NonProtocolOutput: attempt.stdout.addLine}
	if trace := u.hub.opts.Trace; trace != nil {
		hooks.Trace = func(sent bool, data []byte, label string) {
			trace(Frame{Time: time.Now(), Server: u.Name, Sent: sent, Label: label, Data: data})
		}
	}
	var err error
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case u.Err != nil:
		err = u.Err
	case u.Open != nil:
		err = conn.dialInProcess(hooks)
	case u.URL != "":
		err = conn.dialHTTP(ctx, hooks, useSSE)
	default:
		err = conn.dialProcess(ctx, hooks)
	}
	close(conn.dialed)
	return conn, err
}

func (c *connection) dialInProcess(hooks transport.Hooks) error {
	stream, err := c.upstream.Open(c.upstream.ctx)
	if err != nil {
		return err
	}
	c.transport = transport.NewStream(stream, stream, hooks, func(err error) error {
		if errors.Is(err, io.EOF) {
			return errors.New("closed its connection before it answered")
		}
		return err
	})
	c.closeTransport = func(time.Duration) { _ = stream.Close() }
	return nil
}

func (c *connection) dialProcess(ctx context.Context, hooks transport.Hooks) error {
	child, err := c.startProcess(ctx)
	if err != nil {
		return err
	}
	c.closeTransport = child.Stop
	c.transport = transport.NewStream(child.Stdout, child.Stdin, hooks, func(err error) error {
		switch {
		case errors.Is(err, transport.ErrTooLarge):
			return err
		case child.Wait(exitGracePeriod):
			return &exitError{child.DescribeExit() + " before it answered"}
		}
		return errors.New("closed its stdout before it answered")
	})
	go func() {
		// A descendant outside the process group may keep stdout open after the server has exited.
		<-child.Done()
		if sleep(c.transport.Context(), exitGracePeriod) {
			_ = child.Stdout.Close()
		}
	}()
	return nil
}

func (c *connection) dialHTTP(ctx context.Context, hooks transport.Hooks, useSSE bool) (err error) {
	u := c.upstream
	endpoint := transport.Endpoint{URL: u.URL, Header: http.Header{}}
	for name, value := range u.Headers {
		endpoint.Header.Set(name, value)
	}
	if u.HTTPClient != nil {
		endpoint.Transport = u.HTTPClient.Transport
	}
	if endpoint.Transport == nil {
		httpTransport := transport.NewTransport()
		endpoint.Transport = &plainhttp.Transport{Base: httpTransport, Getenv: os.Getenv}
		c.closeTransport = func(time.Duration) { httpTransport.CloseIdleConnections() }
	}
	if useSSE {
		c.transport, err = transport.DialSSE(ctx, endpoint, hooks)
	} else {
		c.transport = transport.NewHTTP(endpoint, hooks)
	}
	return err
}
