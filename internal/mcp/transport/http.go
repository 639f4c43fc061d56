package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
)

// ErrSessionExpired is the error for a request to a session that no longer exists on the server.
var ErrSessionExpired = fmt.Errorf("its session has expired (%w)", ErrNotSent)

const (
	defaultRetryDelay = 250 * time.Millisecond
	maxRetryDelay     = 10 * time.Second
	// cleanupTimeout limits optional work: reading the end of a stream, and deleting a session.
	cleanupTimeout = time.Second
)

// streamable is the Streamable HTTP transport. Each message is a POST, whose response is JSON or an event stream.
type streamable struct {
	Endpoint
	conn               *Conn
	largeReadSemaphore chan struct{} // the slots of throttledBody

	mu               sync.Mutex
	session, version string // of a legacy connection
}

// NewHTTP returns a Streamable HTTP connection for either era. It performs no I/O.
func NewHTTP(endpoint Endpoint, hooks Hooks) *Conn {
	c := newConn(hooks)
	c.transport = &streamable{Endpoint: endpoint, conn: c, largeReadSemaphore: make(chan struct{}, maxLargeReads)}
	return c
}

// SetProtocolVersion sets the revision of a legacy session, which every later HTTP request carries in a header.
func (c *Conn) SetProtocolVersion(version string) {
	if t, ok := c.transport.(*streamable); ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.version = version
	}
}

// HasPerRequestStreams reports whether each request has its own stream. Closing it cancels a modern request.
func (c *Conn) HasPerRequestStreams() bool {
	_, ok := c.transport.(*streamable)
	return ok
}

func (t *streamable) buildSessionHeader() http.Header {
	t.mu.Lock()
	defer t.mu.Unlock()
	header := http.Header{}
	if t.session != "" {
		header.Set(protocol.HeaderSession, t.session)
	}
	if t.version != "" {
		header.Set(protocol.HeaderVersion, t.version)
	}
	return header
}

func (t *streamable) send(ctx context.Context, f *Frame, x *Exchange) error {
	body := f.JSON()
	if x == nil {
		resp, err := t.sendRequest(ctx, http.MethodPost, t.URL, body, t.buildSessionHeader())
		if err != nil {
			return err
		}
		if resp.StatusCode/100 != 2 {
			return readStatusError(resp)
		}
		return resp.Body.Close()
	}
	isInitialize := f.Method == "initialize"
	ctx, abort := context.WithCancel(t.conn.ctx)
	x.abort = abort
	go func() {
		defer abort()
		x.fail(cmp.Or(t.post(ctx, body, x, isInitialize), errors.New("closed the stream without a response")))
	}()
	return nil
}

func (t *streamable) post(ctx context.Context, body []byte, x *Exchange, isInitialize bool) error {
	header := x.Header
	if header == nil {
		header = t.buildSessionHeader()
	}
	resp, err := t.sendRequest(ctx, http.MethodPost, t.URL, body, header)
	if err != nil {
		return err
	}
	if resp.StatusCode/100 != 2 {
		return t.handleErrorStatus(readStatusError(resp), header, x)
	}
	defer resp.Body.Close()
	if isInitialize {
		t.mu.Lock()
		t.session = resp.Header.Get(protocol.HeaderSession)
		t.mu.Unlock()
	}
	if isEventStream(resp) {
		return t.readEvents(ctx, resp, x)
	}
	throttled := &throttledBody{ReadCloser: resp.Body, ctx: ctx, slots: t.largeReadSemaphore}
	defer throttled.endMessage()
	if resp.ContentLength > 2*largeMessageBytes {
		throttled.messageBytes = resp.ContentLength // so that it waits before it reads anything
	}
	data, err := ReadBody(throttled, resp.ContentLength)
	if err != nil {
		return err
	}
	t.conn.receive(data, x)
	if x.IsComplete() {
		return nil
	}
	return &StatusError{resp.StatusCode, "the body is not an MCP response; check the URL. " + string(data)}
}

// handleErrorStatus delivers a JSON-RPC error in the body of status to x, and returns the error for the request.
func (t *streamable) handleErrorStatus(status *StatusError, sent http.Header, x *Exchange) error {
	if isSessionExpired(status, sent) {
		return ErrSessionExpired
	}
	needsCredentials := status.Code == http.StatusUnauthorized || status.Code == http.StatusForbidden
	if f, err := Decode([]byte(status.Body)); err == nil && f.Error != nil && !needsCredentials {
		t.conn.route(f, []byte(status.Body), x)
	}
	return status
}

// isSessionExpired also accepts status 400, which the reference servers send instead of the specified 404.
func isSessionExpired(status *StatusError, sent http.Header) bool {
	return sent.Get(protocol.HeaderSession) != "" && (status.Code == http.StatusNotFound ||
		status.Code == http.StatusBadRequest && strings.Contains(strings.ToLower(status.Body), "session id"))
}

// readEvents reads the event stream of a request, and resumes it if a legacy server closes it early.
func (t *streamable) readEvents(ctx context.Context, resp *http.Response, x *Exchange) error {
	events := eventStream{retry: defaultRetryDelay}
	for {
		body := &throttledBody{ReadCloser: resp.Body, ctx: ctx, slots: t.largeReadSemaphore}
		err := events.read(body, func(_ string, data []byte) {
			t.conn.receive(data, x)
			body.endMessage()
			if x.IsComplete() {
				time.AfterFunc(cleanupTimeout, x.abort) // reading to the end lets net/http reuse the connection
			}
		})
		_ = body.Close()
		isResumable := x.Header == nil && events.lastID != "" && !errors.Is(err, ErrTooLarge)
		if x.IsComplete() || !isResumable || !sleep(ctx, events.retry) {
			return err
		}
		resp, err = t.openEventStream(ctx, events.lastID) //nolint:bodyclose // closed in the next iteration
		if err != nil {
			// The request may have run, so the error must not wrap ErrNotSent.
			return errors.New("closed the stream early, and resuming it failed: " + err.Error())
		}
	}
}

func (t *streamable) openEventStream(ctx context.Context, lastID string) (*http.Response, error) {
	header := t.buildSessionHeader()
	if lastID != "" {
		header.Set("Last-Event-Id", lastID)
	}
	resp, err := t.sendRequest(ctx, http.MethodGet, t.URL, nil, header)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK && isEventStream(resp) {
		return resp, nil
	}
	status := readStatusError(resp)
	if isSessionExpired(status, header) {
		return nil, ErrSessionExpired
	}
	return nil, status
}

// Listen keeps the stream open on which a legacy HTTP server sends messages that are unrelated to a request.
// It calls onExpired if the session no longer exists.
func (c *Conn) Listen(onExpired func()) {
	t, ok := c.transport.(*streamable)
	if !ok {
		return
	}
	attempted := make(chan struct{}, 1)
	go t.listen(attempted, onExpired)
	select {
	case <-attempted:
	case <-time.After(cleanupTimeout / 2): // some servers send no headers until they have an event
	}
}

func (t *streamable) listen(attempted chan struct{}, onExpired func()) {
	events := eventStream{retry: defaultRetryDelay}
	var backoff time.Duration
	for hasOpened := false; ; {
		resp, err := t.openEventStream(t.conn.ctx, events.lastID)
		signal(attempted)
		status, isStatusError := errors.AsType[*StatusError](err)
		switch {
		case err == nil:
			hasOpened, backoff = true, 0
			_ = events.read(resp.Body, func(_ string, data []byte) { t.conn.receive(data, nil) })
			_ = resp.Body.Close()
		case errors.Is(err, ErrSessionExpired):
			if hasOpened { // otherwise the 404 means that the server does not provide this stream
				onExpired()
			}
			return
		case isStatusError && status.Code < http.StatusInternalServerError && !hasOpened:
			return
		default:
			backoff, events.lastID = min(2*backoff+defaultRetryDelay, maxRetryDelay), ""
		}
		if !sleep(t.conn.ctx, max(events.retry, backoff, defaultRetryDelay/5)) {
			return
		}
	}
}

func (t *streamable) close() {
	if header := t.buildSessionHeader(); header.Get(protocol.HeaderSession) != "" {
		ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
		defer cancel()
		if resp, err := t.sendRequest(ctx, http.MethodDelete, t.URL, nil, header); err == nil {
			_ = resp.Body.Close()
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
