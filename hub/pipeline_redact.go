package hub

import (
	"context"
	"encoding/json"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/redact"
)

// redactCall rejects a tool call whose arguments contain the placeholder of a credential, unless the user entered it.
// It also applies Options.Redact to all that a server sends to a gateway's client, which passes it to a model.
func redactCall(ctx context.Context, c *call, next handler) ([]byte, error) {
	if c.isToolCall() && c.Origin != OriginUser {
		if placeholder := redact.FindPlaceholder(c.params.Get("arguments")); placeholder != "" {
			result := TextResult(redact.ExplainRejection(placeholder), true)
			if c.Caller.Modern {
				return protocol.ModernResult(c.Method, rawjson.Members(result)).JSON(), nil
			}
			return result, nil
		}
	}
	redactJSON := c.hub.opts.Redact
	if redactJSON == nil || c.Caller.isLocal {
		return next(ctx, c)
	}
	if notify := c.Notify; notify != nil {
		c.Notify = func(method string, params json.RawMessage) { notify(method, redactJSON(params)) }
	}
	if ask := c.Ask; ask != nil {
		c.Ask = func(ctx context.Context, request InputRequest) (json.RawMessage, error) {
			request.Params = redactJSON(request.Params)
			return ask(ctx, request)
		}
	}
	result, err := next(ctx, c)
	if rpcErr, ok := err.(*RPCError); ok { //nolint:errorlint // the gateway redacts the text of a wrapped error
		err = ParseRPCError(redactJSON(rpcErr.JSON()))
	}
	return redactJSON(result), err
}
