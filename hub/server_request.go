package hub

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

const (
	// maxPendingInputRequests is the maximum number of unanswered server requests per call.
	maxPendingInputRequests = 32
	// codeUserRejected is the specification's error code for a request that the user rejected.
	codeUserRejected = -1
)

// routeServerRequest answers a legacy server's request, or routes it to the call that caused it.
// source is the exchange on whose stream the request arrived, or nil.
func (c *connection) routeServerRequest(request transport.Frame, source *transport.Exchange) {
	response := transport.Frame{ID: request.ID}
	capability := protocol.Capability(request.Method)
	switch {
	case request.Method == "ping":
		response.Result = []byte("{}")
	case capability == "":
		response.Error = protocol.ErrorObject(protocol.CodeMethodNotFound, "method not found: "+request.Method, nil)
	case capability == "roots" && c.upstream.hasDirectoryArgument():
		response.Result = c.upstream.listRoots()
	case c.deliverServerRequest(request, source):
		return
	case capability == "roots":
		response.Result = c.upstream.listRoots()
	default:
		const message = "cannot tell which client this request is for; try the call again"
		response.Error = protocol.ErrorObject(protocol.CodeInvalidRequest, message, nil)
	}
	<-c.dialed
	if !c.transport.IsCongested() {
		go c.sendResponse(response)
	}
}

// deliverServerRequest reports whether a call received request.
func (c *connection) deliverServerRequest(request transport.Frame, source *transport.Exchange) bool {
	if source != nil && source.HasCaller {
		return source.Deliver(request)
	}
	c.scheduler.Serialize()
	return c.scheduler.Route(request)
}

// handleServerRequest answers a legacy server's request in the background. Any of the client's calls
// may depend on the response, so the request is cancelled only when the last of them has ended.
func (c *call) handleServerRequest(
	ctx context.Context, conn *connection, inflight *inflightRequest, request transport.Frame,
) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	conn.mu.Lock()
	conn.serverRequests[string(request.ID)] = cancel
	conn.mu.Unlock()
	isOverLimit := inflight.PendingInputCount() >= maxPendingInputRequests
	markComplete := conn.scheduler.TrackInputRequest(&inflight.Call, cancel)
	go func() {
		defer cancel()
		var result []byte
		err := fmt.Errorf("too many requests: the limit is %d pending requests per call", maxPendingInputRequests)
		if !isOverLimit {
			result, err = c.resolveServerRequest(ctx, conn, inflight, request)
		}
		markComplete()
		wasCancelled := conn.removeServerRequest(request.ID) == nil
		if wasCancelled || errors.Is(err, ErrNotAsked) && conn.scheduler.Reroute(&inflight.Call, request) {
			return
		}
		response := transport.Frame{ID: request.ID, Result: orEmptyObject(result)}
		if rpcErr, ok := errors.AsType[*RPCError](err); ok {
			response.Error = rpcErr.JSON()
		} else if err != nil {
			response.Error = protocol.ErrorObject(codeUserRejected, err.Error(), nil)
		}
		conn.sendResponse(response)
	}()
}

// resolveServerRequest returns the result of request. A stateless client's call is suspended meanwhile.
func (c *call) resolveServerRequest(
	ctx context.Context, conn *connection, inflight *inflightRequest, request transport.Frame,
) ([]byte, error) {
	if !inflight.Client.IsStateless() {
		return c.resolveInputRequest(ctx, conn, request.Method, request.Params)
	}
	resume := conn.scheduler.Suspend(&inflight.Call)
	result, err := c.resolveInputRequest(ctx, conn, request.Method, request.Params)
	return result, errors.Join(err, resume(ctx, conn.upstream.callTimeout()))
}

// removeServerRequest returns the cancel function of the pending server request with id, or nil.
func (c *connection) removeServerRequest(id []byte) context.CancelFunc {
	c.mu.Lock()
	defer c.mu.Unlock()
	cancel := c.serverRequests[string(id)]
	delete(c.serverRequests, string(id))
	return cancel
}

// handleCancellation handles the server's cancellation of its own request or of a subscription.
func (c *connection) handleCancellation(id []byte) {
	if cancel := c.removeServerRequest(id); cancel != nil {
		cancel()
		return
	}
	if c.state.load() == stateHandshaking || !c.isModern {
		return
	}
	if exchange := c.transport.FindExchange(id); exchange != nil && !exchange.HasCaller {
		exchange.Deliver(transport.Frame{ID: bytes.Clone(id), Result: []byte("{}")})
	}
}

func (c *connection) sendResponse(response transport.Frame) {
	ctx, cancel := context.WithTimeout(c.transport.Context(), c.upstream.startTimeout())
	defer cancel()
	_ = c.transport.Send(ctx, response) // the in-flight calls report a broken connection
}
