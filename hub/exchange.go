package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/patchbay-mcp/patchbay/hub/internal/scheduler"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// cancelGracePeriod is how long a cancelled call stays in the scheduler, since the server may still be running it.
const cancelGracePeriod = 3 * time.Second

var errInactivityTimeout = errors.New("timed out")

// An inflightRequest is one JSON-RPC request of a call.
type inflightRequest struct {
	scheduler.Call
	exchange *transport.Exchange
	timeout  time.Duration // of inactivity
}

// roundTrip sends the request once and returns its result.
func (c *call) roundTrip(ctx context.Context, conn *connection) ([]byte, error) {
	request := c.newInflightRequest(ctx, conn)
	if c.Caller.LogLevel != "" && !conn.isModern {
		conn.enableLogging(ctx)
	}
	if err := conn.scheduler.Acquire(ctx, &request.Call, request.timeout); err != nil {
		return nil, conn.wrapCallError(ctx, err)
	}
	var response transport.Frame
	var isAbandoned bool
	err := c.writeRequest(ctx, conn, request)
	if err == nil {
		response, isAbandoned, err = c.awaitResponse(ctx, conn, request)
	}
	if isAbandoned {
		conn.cancelRequest(request, err)
	} else {
		conn.finishRequest(request)
	}
	if err != nil {
		return nil, conn.wrapCallError(ctx, err)
	}
	if request.AllowsInput && !conn.hasServedCall.Load() {
		conn.hasServedCall.Store(true)
	}
	if response.Error != nil {
		return nil, c.translateError(conn, ParseRPCError(response.Error))
	}
	return response.Result, nil
}

func (c *call) newInflightRequest(ctx context.Context, conn *connection) *inflightRequest {
	exchange := conn.transport.NewExchange()
	exchange.HasCaller = true
	if c.hub.opts.Trace != nil {
		exchange.Label, _ = ctx.Value(labelKey{}).(string)
	}
	if conn.isModernHTTP() {
		var mirrors []protocol.Mirror
		if c.tool != nil {
			mirrors = c.tool.mirrors
		}
		exchange.Header = protocol.ModernHeader(c.Method, c.params, mirrors)
	}
	request := &inflightRequest{
		Client: c.Caller.toSchedulerClient(), Exchange: exchange, AllowsInput: protocol.AllowsInputRequests(c.Method),
		exchange: exchange, timeout: conn.upstream.startTimeout(),
	}
	// A legacy server sends the input requests of a task while tasks/result is in flight.
	request.AllowsInput = request.AllowsInput || c.Method == "tasks/result"
	if request.AllowsInput {
		request.timeout = conn.upstream.callTimeout()
	}
	return request
}

func (c *call) writeRequest(ctx context.Context, conn *connection, request *inflightRequest) error {
	if conn.transport.IsCongested() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, request.timeout, fmt.Errorf("timed out after %v", request.timeout))
		defer cancel()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return request.exchange.Send(ctx, c.Method, c.buildParams(conn, request.exchange.ID))
}

// awaitResponse handles the server's notifications and input requests until the response arrives.
// isAbandoned is set if ctx was done or the inactivity timeout expired first.
func (c *call) awaitResponse(
	ctx context.Context, conn *connection, request *inflightRequest,
) (response transport.Frame, isAbandoned bool, err error) {
	timer := time.NewTimer(request.timeout)
	defer timer.Stop()
	for {
		select {
		case <-request.exchange.Ready():
		case <-ctx.Done():
			return response, true, context.Cause(ctx)
		case <-timer.C:
			remaining := request.RemainingTimeout(request.timeout)
			if remaining <= 0 {
				return response, true, fmt.Errorf("%w: no response or progress for %v in %s", errInactivityTimeout,
					request.timeout,
					c.Method)
			}
			timer.Reset(remaining)
		}
		frame, ok, err := request.exchange.Poll()
		switch {
		case !ok:
			continue
		case frame.IsResponse():
			return frame, false, err
		case frame.IsRequest():
			c.handleServerRequest(ctx, conn, request, frame)
		default:
			c.handleNotification(conn, frame)
		}
		timer.Reset(request.timeout)
	}
}

func (c *call) handleNotification(conn *connection, frame transport.Frame) {
	switch frame.Method {
	case "notifications/progress":
		if !c.Caller.isLocal {
			if c.progressToken == nil {
				return
			}
			frame.Params = rawjson.Set(frame.Params, protocol.MetaProgress, c.progressToken)
		}
	case "notifications/message":
		level, minLevel := rawjson.String(rawjson.Get(frame.Params, "level")), c.Caller.LogLevel
		if protocol.Severity(level) < protocol.Severity(minLevel) {
			return
		}
		if minLevel == "" && c.Caller.Modern || c.Caller.isLocal {
			conn.emit(Event{Kind: EventNotice, Method: frame.Method, Params: frame.Params})
			return
		}
	}
	if c.Notify != nil {
		c.Notify(frame.Method, frame.Params)
	}
}

func (c *connection) finishRequest(request *inflightRequest) {
	request.exchange.Close()
	c.scheduler.Release(&request.Call)
}

// cancelRequest notifies the server that request is cancelled, and finishes it in the background.
func (c *connection) cancelRequest(request *inflightRequest, reason error) {
	c.scheduler.Abandon(&request.Call)
	c.sendCancellation(request.exchange, reason)
	go func() {
		if !c.transport.HasPerRequestStreams() {
			ctx, cancel := context.WithTimeout(c.transport.Context(), cancelGracePeriod)
			defer cancel()
			_, _ = request.exchange.AwaitResponse(ctx)
		}
		c.finishRequest(request)
	}()
}

// sendCancellation sends notifications/cancelled synchronously, since Hub.Close follows immediately on Ctrl-C.
// Over modern HTTP, closing the request's stream is the cancellation.
func (c *connection) sendCancellation(exchange *transport.Exchange, reason error) {
	if c.isModernHTTP() || c.transport.IsCongested() {
		return
	}
	message := "cancelled by the caller"
	if !errors.Is(reason, context.Canceled) {
		message = reason.Error()
	}
	ctx, cancel := context.WithTimeout(c.transport.Context(), time.Second)
	defer cancel()
	params := rawjson.Object{}.Set("requestId", exchange.ID).Set("reason", rawjson.Quote(message))
	_ = c.transport.Send(ctx, transport.Frame{Method: "notifications/cancelled", Params: params.JSON()})
}

// enableLogging sets a legacy server's log level to debug, once. All callers share
// that setting, so handleNotification filters the messages for each.
func (c *connection) enableLogging(ctx context.Context) {
	c.loggingOnce.Do(func() {
		if c.hasCapability("logging") {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
			defer cancel()
			_, _ = c.sendControlRequest(ctx, "logging/setLevel", []byte(`{"level":"debug"}`), nil)
		}
	})
}
