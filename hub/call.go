package hub

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// Callbacks connect a request to its user. Each may be nil, and they may be called concurrently.
type Callbacks struct {
	// Approve reports whether a call that needs approval may run. If it is nil, such a call fails with ErrUnapproved.
	Approve func(context.Context, Approval) (bool, error)
	// Ask returns the result of a server's input request. A sampling request is authorized before Ask is called.
	Ask      func(context.Context, InputRequest) (json.RawMessage, error)
	Progress func(Progress)
}

// Progress is a server's progress notification. Total is 0 if it is unknown.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"`
	Message  string  `json:"message,omitempty"`
}

// A Call is a request to run a tool.
type Call struct {
	Server, Tool string
	// Arguments is a JSON object, or empty for no arguments.
	Arguments json.RawMessage
	// Origin identifies who initiated the call. The default is OriginModel.
	Origin Origin
	// Labels describe the data that the call's conversation has read.
	Labels Labels
	Callbacks
}

// Call runs a tool if the rules and the user allow it. An error reported by the tool
// is a Result whose IsError method returns true. A call that may have run is never retried.
func (h *Hub) Call(ctx context.Context, call Call) (Result, error) {
	req, err := call.buildRequest()
	if err != nil {
		return nil, err
	}
	result, err := h.sendLocalRequest(ctx, req)
	return Result(result), err
}

func (call Call) buildRequest() (Request, error) {
	arguments := orEmptyObject(call.Arguments)
	var buffer [8]rawjson.Member // avoids an allocation
	if _, err := rawjson.Parse(arguments, buffer[:]); err != nil {
		return Request{}, fmt.Errorf("the arguments must be a JSON object: %w", err)
	}
	params := rawjson.Object{{Key: "name", Value: rawjson.Quote(call.Tool)}, {Key: "arguments", Value: arguments}}
	req := call.newRequest(call.Server, "tools/call", params)
	req.Origin, req.Labels = call.Origin, call.Labels
	return req, nil
}

// Read returns the unmodified result of resources/read for uri.
func (h *Hub) Read(ctx context.Context, server, uri string, callbacks Callbacks) (json.RawMessage, error) {
	params := rawjson.Object{}.Set("uri", rawjson.Quote(uri))
	return h.sendLocalRequest(ctx, callbacks.newRequest(server, "resources/read", params))
}

// Prompt returns the unmodified result of prompts/get for name and arguments.
func (h *Hub) Prompt(
	ctx context.Context, server, name string, arguments map[string]string, callbacks Callbacks,
) (json.RawMessage, error) {
	params := rawjson.Object{}.Set("name", rawjson.Quote(name)).Set("arguments", marshalStringMap(arguments))
	return h.sendLocalRequest(ctx, callbacks.newRequest(server, "prompts/get", params))
}

// A Completion requests values for one argument of a prompt or a resource template.
type Completion struct {
	Server           string
	Prompt, Template string
	Argument, Value  string
	// ResolvedArguments contains the arguments that already have values.
	ResolvedArguments map[string]string
}

// Complete returns the server's suggestions for c.Argument.
func (h *Hub) Complete(ctx context.Context, c Completion) ([]string, error) {
	ref := map[string]string{"type": "ref/prompt", "name": c.Prompt}
	if c.Template != "" {
		ref = map[string]string{"type": "ref/resource", "uri": c.Template}
	}
	params := rawjson.Object{}.
		Set("ref", marshalStringMap(ref)).
		Set("argument", marshalStringMap(map[string]string{"name": c.Argument, "value": c.Value})).
		Set("context", rawjson.Set(nil, "arguments", marshalStringMap(c.ResolvedArguments)))
	result, err := h.sendLocalRequest(ctx, Callbacks{}.newRequest(c.Server, "completion/complete", params))
	var values []string
	for _, value := range rawjson.Items(rawjson.Get(result, "completion", "values")) {
		values = append(values, rawjson.String(value))
	}
	return values, err
}

func marshalStringMap(values map[string]string) []byte {
	if values == nil {
		return []byte("{}")
	}
	return rawjson.Marshal(values)
}

func (c Callbacks) newRequest(server, method string, params rawjson.Object) Request {
	req := Request{Server: server, Method: method, Params: params.JSON(), Approve: c.Approve, Ask: c.Ask}
	if c.Progress != nil {
		req.Notify = func(method string, params json.RawMessage) {
			var progress Progress
			if method == "notifications/progress" && json.Unmarshal(params, &progress) == nil {
				c.Progress(progress)
			}
		}
	}
	return req
}

// sendLocalRequest relays req, and adds the server's name to a JSON-RPC error.
func (h *Hub) sendLocalRequest(ctx context.Context, req Request) (json.RawMessage, error) {
	result, err := h.Relay(ctx, req)
	return result, wrapWithServerName(req.Server, err)
}
