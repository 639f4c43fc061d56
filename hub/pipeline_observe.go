package hub

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
)

// CallInfo describes a request to an Observer or a Limiter. They must not modify Params.
type CallInfo struct {
	Server string
	Method string
	// Name is the tool or prompt name, the resource URI or the task ID, depending on Method.
	Name   string
	Params json.RawMessage
	Origin Origin
	// Principal and Session identify a gateway's client. They are empty for a local request.
	Principal, Session string
}

// An Observer is called when a request enters the hub, before it is validated or authorized. The request
// continues with the returned context. finish, unless it is nil, is called once with the request's outcome.
// An Observer must not block, and must be safe for concurrent use.
type Observer func(ctx context.Context, info CallInfo) (_ context.Context, finish func(json.RawMessage, error))

// Observe calls observer for every request made with Call, Read, Prompt, Complete or Relay, until stop is called.
func (h *Hub) Observe(observer Observer) (stop func()) { return h.observers.add(observer) }

// observeCall reports the start and the outcome of the call to the hub's observers.
func observeCall(ctx context.Context, c *call, next handler) ([]byte, error) {
	var finishers []func(json.RawMessage, error)
	for _, observer := range c.hub.observers.load() {
		var finish func(json.RawMessage, error)
		ctx, finish = (*observer)(ctx, c.buildInfo())
		if finish != nil {
			finishers = append(finishers, finish)
		}
	}
	result, err := next(ctx, c)
	for _, finish := range slices.Backward(finishers) {
		finish(result, err)
	}
	return result, err
}

func (c *call) buildInfo() CallInfo {
	return CallInfo{
		Server: c.Server, Method: c.Method, Name: protocol.Subject(c.Method, c.params), Params: c.Params,
		Origin: c.Origin, Principal: c.Caller.Principal, Session: c.Caller.Session,
	}
}
