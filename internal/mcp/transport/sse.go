package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
)

// sse is the transport of revision 2024-11-05: one event stream, whose first event is the URL for POST requests.
type sse struct {
	Endpoint
	conn   *Conn
	target string
}

// DialSSE opens a connection over the deprecated HTTP+SSE transport.
func DialSSE(ctx context.Context, endpoint Endpoint, hooks Hooks) (*Conn, error) {
	c := newConn(hooks)
	t := &sse{Endpoint: endpoint, conn: c}
	c.transport = t
	endpointReceived := make(chan struct{})
	go func() { c.fail(t.read(endpointReceived)) }()
	select {
	case <-endpointReceived:
		return c, nil
	case <-c.ctx.Done():
	case <-ctx.Done():
		c.fail(context.Cause(ctx))
	}
	return nil, context.Cause(c.ctx)
}

func (t *sse) read(endpointReceived chan struct{}) error {
	resp, err := t.sendRequest(t.conn.ctx, http.MethodGet, t.URL, nil)
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK || !isEventStream(resp) {
		return readStatusError(resp)
	}
	defer resp.Body.Close()
	err = new(eventStream).read(resp.Body, func(name string, data []byte) {
		if name != "endpoint" {
			t.conn.receive(data, nil)
			return
		}
		target, err := resp.Request.URL.Parse(string(data))
		if err != nil || !isSameOrigin(target, resp.Request.URL) {
			t.conn.fail(errors.New("sent a message endpoint with a different origin"))
		} else if t.target == "" {
			t.target = target.String()
			close(endpointReceived)
		}
	})
	return cmp.Or(err, errors.New("closed its event stream"))
}

func (t *sse) send(ctx context.Context, f *Frame, x *Exchange) error {
	body := f.JSON()
	if x == nil {
		return t.post(ctx, body)
	}
	// Some servers do not respond to the POST until the call completes.
	ctx, abort := context.WithCancel(t.conn.ctx)
	x.abort = abort
	go func() {
		defer abort()
		if err := t.post(ctx, body); err != nil {
			x.fail(err)
		}
	}()
	return nil
}

func (t *sse) post(ctx context.Context, body []byte) error {
	resp, err := t.sendRequest(ctx, http.MethodPost, t.target, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode == http.StatusNotFound:
		return ErrSessionExpired
	case resp.StatusCode/100 != 2:
		return readStatusError(resp)
	}
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10)
	return nil
}

func (t *sse) close() {}
