package hub

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// A Request is an MCP request to one server. Names in Params are not qualified with the server's name.
type Request struct {
	Server string
	Method string
	Params json.RawMessage
	// Caller is the gateway client that sent the request, or nil for a local request.
	Caller *Caller
	// Origin identifies who initiated the request. If Caller is set, every value but OriginScript means OriginGateway.
	Origin Origin
	// Labels describe the data that the request's conversation has read.
	Labels Labels
	// Wrapped is set if the client saw only a wrapper tool. The call then needs approval
	// unless the tool is read-only or a rule allows it.
	Wrapped bool
	// AwaitTasks makes the hub await a task that the server requires, for a modern client without the Tasks
	// extension. Otherwise that client receives the server's error. The hub always awaits tasks for other callers.
	AwaitTasks bool
	// Header contains the client's HTTP headers, if any. They must match the arguments that the tool mirrors.
	Header http.Header

	// Approve and Ask are as in Callbacks.
	Approve func(context.Context, Approval) (bool, error)
	Ask     func(context.Context, InputRequest) (json.RawMessage, error)
	// Notify receives the request's progress and log notifications, in order.
	Notify func(method string, params json.RawMessage)
	// Limit, if set, admits the request after it has been authorized.
	Limit Limiter
}

// A call is the state of one Request in the pipeline.
type call struct {
	Request
	hub   *Hub
	lease lease

	params         rawjson.Object
	paramsBuffer   [4]rawjson.Member // avoids an allocation for params
	paramsErr      error             // set if Request.Params is not an object
	paramsModified bool              // params differs from Request.Params

	upstream      *upstream // set by validateCall
	toolName      string    // for tools/call
	tool          *Tool     // the live definition, set by authorizeCall for tools/call
	wasPrompted   bool      // the user was asked for approval
	progressToken []byte    // the caller's token, which is replaced in the outgoing request
	requestID     []byte    // of the latest outgoing request
	awaitsTask    bool      // the hub requested a task, and returns its result instead of its handle

	urlElicitations *urlElicitationState
}

// A handler processes a call and returns its result.
type handler func(ctx context.Context, c *call) ([]byte, error)

// An interceptor is one stage of the pipeline. It calls next at most once, or returns an error to reject the call.
type interceptor func(ctx context.Context, c *call, next handler) ([]byte, error)

// newPipeline returns the handler for all requests. observeCall is first so that it sees rejected calls too.
func newPipeline() handler {
	return chainInterceptors(sendCall,
		observeCall, validateCall, redactCall, authorizeCall, limitCall, propagateTraceContext, delegateCall)
}

// chainInterceptors returns a handler that runs interceptors in order, and then last.
func chainInterceptors(last handler, interceptors ...interceptor) handler {
	for _, intercept := range slices.Backward(interceptors) {
		next := last
		last = func(ctx context.Context, c *call) ([]byte, error) { return intercept(ctx, c, next) }
	}
	return last
}

// Relay sends req and returns its result, translated to the caller's era. A modern gateway client
// receives a modern server's "input_required" result unchanged. All other input requests go to req.Ask.
func (h *Hub) Relay(ctx context.Context, req Request) (json.RawMessage, error) {
	return h.runPipeline(ctx, req, h.pipeline)
}

func (h *Hub) runPipeline(ctx context.Context, req Request, pipeline handler) (json.RawMessage, error) {
	c := &call{Request: req, hub: h}
	if c.Caller == nil {
		c.Caller = &h.localCaller
	} else if c.Origin != OriginScript {
		c.Origin = OriginGateway
	}
	c.params, c.paramsErr = rawjson.Parse(orEmptyObject(req.Params), c.paramsBuffer[:])
	if c.isToolCall() {
		c.toolName = rawjson.String(c.params.Get("name"))
	}
	c.lease = lease{hub: h, server: c.Server, caller: c.Caller}
	defer c.lease.release()
	return pipeline(ctx, c)
}

func (c *call) isToolCall() bool { return c.Method == "tools/call" }

// withConnection runs use on the call's connection. All stages share that connection unless it fails.
func (c *call) withConnection(ctx context.Context, use func(*connection) error) error {
	return c.lease.run(ctx, func(conn *connection) error {
		if err := c.validateRequestState(conn); err != nil {
			return err
		}
		return use(conn)
	})
}
