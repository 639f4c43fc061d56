package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

type (
	// An inputFunc sends a server's request for input to the client, and returns the client's result.
	inputFunc = func(context.Context, hub.InputRequest) (json.RawMessage, error)
	// A notifyFunc sends a server's notification to the client.
	notifyFunc = func(method string, params json.RawMessage)
)

// relayRequest forwards r, and sends notifications and requests for input on the response stream of r.
func (g *Gateway) relayRequest(ctx context.Context, r *request, t *target) ([]byte, error) {
	var requestInput inputFunc
	if !r.caller.Modern && r.hasCapabilities() {
		requestInput = r.requestLegacyInput
	}
	return g.forwardRequest(ctx, r, t, requestInput, func(method string, params json.RawMessage) {
		_ = r.out.send(ctx, &transport.Frame{Method: method, Params: params}) // fails only after a disconnect
	})
}

// forwardRequest applies the limits, sends r to the hub and records the outcome. Every relayed request passes here.
func (g *Gateway) forwardRequest(
	ctx context.Context, r *request, t *target, requestInput inputFunc, notify notifyFunc,
) ([]byte, error) {
	if t.compact {
		return g.executeCompactCall(ctx, r, t.subject, requestInput, notify)
	}
	if !slices.Contains(g.getServerNames(), t.server) {
		return nil, fmt.Errorf("%w %q", hub.ErrUnknownServer, t.server)
	}
	if t.server == script.ServerName && r.Method == "tools/call" {
		var err error
		ctx, err = g.withScriptSender(ctx, r, requestInput)
		if err != nil {
			return nil, err
		}
	}
	start := time.Now()
	var result []byte
	slot, err := g.acquireSlot(ctx, r, t.server)
	if err == nil {
		result, err = g.hub.Relay(ctx, g.buildHubRequest(r, t, requestInput, notify))
		r.releaseSlot(slot, t, result)
	}
	outcome := classifyError(err)
	if err == nil {
		result, outcome, err = g.inspectResult(ctx, r, t, result)
	}
	g.recordCall(r, t, outcome, start)
	if outcome == outcomeRejected && r.Method == "tools/call" && t.scriptCall == nil {
		// Unlike a JSON-RPC error, a tool result reaches the model, which can then act on the reason.
		return r.encodeResult(rawjson.Members(hub.TextResult(err.Error(), true))), nil
	}
	return result, err
}

func (g *Gateway) buildHubRequest(r *request, t *target, requestInput inputFunc, notify notifyFunc) hub.Request {
	req := hub.Request{
		Server: t.server, Method: r.Method, Params: t.params, Caller: &r.caller, Wrapped: t.wrapped,
		Ask: requestInput, Notify: notify,
		// For a single server the gateway is a transparent proxy, so a modern client receives that server's error.
		AwaitTasks: len(g.getServerNames()) > 1,
	}
	if t.scriptCall != nil {
		req.Origin = hub.OriginScript
	}
	if r.header != nil {
		req.Params = addTraceContext(req.Params, r.header)
		if r.caller.Modern && !t.wrapped {
			req.Header = r.header
		}
	}
	if requestInput != nil && protocol.SupportsElicitation(r.caller.Capabilities, "form") {
		req.Approve = func(ctx context.Context, approval hub.Approval) (bool, error) {
			if t.scriptCall != nil {
				return requestScriptApproval(ctx, requestInput, approval, t.scriptCall)
			}
			return requestApproval(ctx, requestInput, approval)
		}
	}
	return req
}

func classifyError(err error) outcome {
	switch {
	case err == nil:
		return outcomeOK
	case errors.Is(err, hub.ErrDenied), errors.Is(err, hub.ErrUnapproved),
		errors.Is(err, hub.ErrDeclined), errors.Is(err, hub.ErrDryRun):
		return outcomeRejected
	case errors.Is(err, context.Canceled):
		return outcomeCancelled
	}
	return outcomeFailed
}

// inspectResult registers the task that result created, if any, and returns the client's result and its outcome.
func (g *Gateway) inspectResult(ctx context.Context, r *request, t *target, result []byte) ([]byte, outcome, error) {
	result = g.aliasResultURIs(ctx, r, t, result)
	var buffer [6]rawjson.Member
	members, _ := rawjson.Parse(result, buffer[:])
	if err := r.validateElicitationModes(members.Get("inputRequests")); err != nil {
		return nil, outcomeFailed, err
	}
	if protocol.AllowsInputRequests(r.Method) {
		result = g.registerTask(r, t.server, result, members)
	}
	if string(members.Get("isError")) == "true" {
		return result, outcomeToolError, nil
	}
	return result, outcomeOK, nil
}

// validateElicitationModes returns an error if a modern server asks the client to open a URL, which it cannot do.
func (r *request) validateElicitationModes(inputRequests []byte) error {
	for _, input := range rawjson.Members(inputRequests) {
		isURLMode := protocol.ElicitationMode(rawjson.Get(input.Value, "params")) == "url"
		if isURLMode && !protocol.SupportsElicitation(r.caller.Capabilities, "url") {
			const message = `the client does not support elicitation in "url" mode`
			return newMissingCapabilityError(message, []byte(`{"elicitation":{"url":{}}}`))
		}
	}
	return nil
}

// requestApproval asks the client's user to approve a call, as an elicitation form with no fields.
func requestApproval(ctx context.Context, requestInput inputFunc, approval hub.Approval) (bool, error) {
	message := fmt.Sprintf("Run %s.%s with these arguments?\n%s", approval.Server, approval.Tool, approval.Arguments)
	if approval.Unreviewed {
		message += "\nThe tool is new or has changed; `patchbay review " + approval.Server + "` shows the difference."
	}
	result, err := elicitApproval(ctx, requestInput, approval.Server, message, "{}")
	return rawjson.String(rawjson.Get(result, "action")) == "accept", err
}

// elicitApproval shows the client's user a form with message and the JSON Schema properties, and returns its result.
func elicitApproval(ctx context.Context, requestInput inputFunc, server, message, properties string) ([]byte, error) {
	params := rawjson.Object{}.
		Set("message", rawjson.Quote(text.EscapeControlChars(message))).
		Set("requestedSchema", []byte(`{"type":"object","properties":`+properties+`}`))
	elicitation := hub.InputRequest{Server: server, Method: "elicitation/create", Params: params.JSON()}
	result, err := requestInput(ctx, elicitation)
	if err != nil && ctx.Err() == nil {
		return nil, hub.ErrUnapproved
	}
	return result, err
}

// addTraceContext copies the W3C trace headers into params._meta, unless that already has a traceparent.
func addTraceContext(params []byte, header http.Header) []byte {
	if header["Traceparent"] == nil || rawjson.Get(params, "_meta", "traceparent") != nil {
		return params
	}
	meta := rawjson.Members(rawjson.Get(params, "_meta"))
	for _, key := range []string{"traceparent", "tracestate", "baggage"} {
		if value := header.Get(key); value != "" {
			meta = meta.Set(key, rawjson.Quote(value))
		}
	}
	return rawjson.Set(params, "_meta", meta.JSON())
}
