package hub

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/hub/internal/scheduler"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A connection is one transport to a server, from its handshake until it is closed.
type connection struct {
	upstream       *upstream
	attempt        *startAttempt
	transport      *transport.Conn
	closeTransport func(gracePeriod time.Duration)

	state    stateMachine
	dialed   chan struct{} // closed when transport is set
	draining chan struct{} // closed on the transition to stateDraining
	closed   chan struct{} // closed when the transport and the process have ended

	handshakeResult // immutable after stateHandshaking

	refCount      atomic.Int64
	hasServedCall atomic.Bool // a later failure does not count as a crash loop

	scheduler   scheduler.Scheduler
	lists       listCache
	listeners   listenerSet
	loggingOnce sync.Once
	subscribeMu sync.Mutex // serializes resources/subscribe and resources/unsubscribe

	mu             sync.Mutex
	idleTimer      *time.Timer
	serverRequests map[string]context.CancelFunc // the server's pending requests, by ID
	subscriptions  map[subscriptionKey]*subscription
}

func newConnection(u *upstream, attempt *startAttempt) *connection {
	return &connection{
		upstream:       u,
		attempt:        attempt,
		closeTransport: func(time.Duration) {},
		dialed:         make(chan struct{}),
		draining:       make(chan struct{}),
		closed:         make(chan struct{}),
		lists:          listCache{byMethod: map[string]*list{}, toolFetchLock: make(chan struct{}, 1)},
		serverRequests: map[string]context.CancelFunc{},
		subscriptions:  map[subscriptionKey]*subscription{},
	}
}

// isReady also checks the transport, whose failure precedes the transition to stateFailed.
func (c *connection) isReady() bool {
	return c.state.load() == stateReady && c.transport.Context().Err() == nil
}

// acquire adds a reference if the connection is ready, and reports whether it did.
// A draining connection stays open until every reference is released.
func (c *connection) acquire() bool {
	c.refCount.Add(1)
	if c.isReady() {
		return true
	}
	c.release()
	return false
}

func (c *connection) release() {
	if c.refCount.Add(-1) > 0 {
		return
	}
	if c.state.load().isDrained() {
		c.attempt.cancel(ErrClosed)
	} else {
		c.resetIdleTimer()
	}
}

// drain stops accepting calls, and closes the connection when it has no references.
func (c *connection) drain() {
	if c.state.transitionTo(stateDraining) {
		close(c.draining)
	}
	if c.refCount.Load() == 0 {
		c.attempt.cancel(ErrClosed)
	}
}

func (c *connection) resetIdleTimer() {
	if c.upstream.Idle <= 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idleTimer == nil {
		c.idleTimer = time.AfterFunc(c.upstream.Idle, func() {
			if c.refCount.Load() == 0 && c.isReady() {
				c.drain()
			}
		})
	}
	c.idleTimer.Reset(c.upstream.Idle)
}

// close fails the in-flight requests with cause, and gives the process gracePeriod to exit.
func (c *connection) close(cause error, gracePeriod time.Duration) {
	c.transport.Close(cause)
	if !c.state.transitionTo(stateFailed) {
		c.state.transitionTo(stateStopped)
	}
	c.closeTransport(gracePeriod)
	close(c.closed)
}

func (c *connection) wrapError(err error) error {
	return c.attempt.newServerError(c.upstream.Name, err)
}

// wrapCallError returns the cause of ctx if it is done, and otherwise err as a ServerError.
func (c *connection) wrapCallError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return c.wrapError(err)
}

// closeError returns the reason that the transport ended, as a ServerError.
func (c *connection) closeError() error { return c.wrapError(context.Cause(c.transport.Context())) }

// hasCapability reports whether the server declared the capability at path.
func (c *connection) hasCapability(path ...string) bool {
	return isEnabled(rawjson.Get(c.capabilities, path...))
}

func (c *connection) isModernHTTP() bool { return c.isModern && c.transport.HasPerRequestStreams() }

func (c *connection) emit(event Event) {
	event.Server, event.Principal = c.upstream.Name, c.attempt.principal
	c.upstream.hub.emit(event)
}

// sendControlRequest sends a request that the hub itself originates. It bypasses the pipeline and the scheduler.
func (c *connection) sendControlRequest(
	ctx context.Context, method string, params []byte, header http.Header,
) ([]byte, error) {
	exchange := c.transport.NewExchange()
	defer exchange.Close()
	exchange.Header = header
	if err := exchange.Send(ctx, method, params); err != nil {
		return nil, err
	}
	response, err := exchange.AwaitResponse(ctx)
	if err == nil && response.Error != nil {
		return nil, ParseRPCError(response.Error)
	}
	return response.Result, err
}

// handleFrame handles a request or notification from the server.
// source is the exchange on whose stream the frame arrived, or nil.
func (c *connection) handleFrame(frame transport.Frame, source *transport.Exchange) {
	if frame.IsRequest() {
		c.routeServerRequest(frame, source)
		return
	}
	topic := strings.TrimPrefix(frame.Method, "notifications/")
	if capability, ok := strings.CutSuffix(topic, "/list_changed"); ok {
		c.invalidateLists(capability)
		return
	}
	switch topic {
	case "resources/updated":
		c.notifySubscribers("uri", frame.Params)
	case "tasks":
		c.notifySubscribers("taskId", frame.Params)
	case "progress":
		c.listeners.deliver("progressToken", frame)
	case "cancelled":
		c.handleCancellation(rawjson.Get(frame.Params, "requestId"))
	case "subscriptions/acknowledged":
		<-c.dialed
		exchange := c.transport.FindExchange(rawjson.Get(frame.Params, "_meta", protocol.MetaSubscription))
		if exchange != nil {
			exchange.Deliver(frame)
		}
	default:
		if !c.deliverNotification(frame, source) {
			c.emit(Event{Kind: EventNotice, Method: frame.Method, Params: frame.Params})
		}
	}
}

// deliverNotification reports whether a call received frame.
func (c *connection) deliverNotification(frame transport.Frame, source *transport.Exchange) bool {
	switch {
	case frame.Method == "notifications/elicitation/complete" && c.listeners.deliver("elicitationId", frame):
		return true
	case frame.Method == "notifications/tasks/status":
		return c.listeners.deliver("taskId", frame) // otherwise a gateway routes the event to the task's owner
	case source != nil:
		return source.HasCaller && source.Deliver(frame)
	}
	return c.scheduler.Route(frame)
}
