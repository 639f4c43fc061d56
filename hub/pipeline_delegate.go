package hub

import (
	"context"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// delegateCall passes a tool call to Server.HandleCall, if the server has one, instead of sending it.
func delegateCall(ctx context.Context, c *call, next handler) ([]byte, error) {
	if !c.isToolCall() || c.upstream.HandleCall == nil {
		return next(ctx, c)
	}
	request := c.Request
	if c.Caller.isLocal {
		request.Caller = nil
	}
	result, err := c.upstream.HandleCall(ctx, request)
	if err == nil && c.Caller.Modern {
		return protocol.ModernResult(c.Method, rawjson.Members(result)).JSON(), nil
	}
	return result, err
}
