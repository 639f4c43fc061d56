package hub

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
)

// validateCall rejects a malformed request. It does not start the server.
func validateCall(ctx context.Context, c *call, next handler) ([]byte, error) {
	if c.paramsErr != nil {
		return nil, newInvalidParamsError("params must be an object: %v", c.paramsErr)
	}
	if key, found := c.params.FindDuplicateKey(); found {
		return nil, newInvalidParamsError("duplicate key %q in params", key)
	}
	var err error
	c.upstream, err = c.hub.findUpstream(c.Server)
	if err != nil {
		return nil, err
	}
	if c.isToolCall() {
		err = c.validateToolCall()
	} else {
		err = c.validateMethod()
	}
	if err != nil {
		return nil, err
	}
	return next(ctx, c)
}

// validateMethod rejects an unknown method from a restricted gateway client, since rules cannot be applied to it.
func (c *call) validateMethod() error {
	isKnown := protocol.AllowsInputRequests(c.Method) || c.Method == "completion/complete" ||
		strings.HasPrefix(c.Method, "tasks/") ||
		slices.Contains([]string{"skills/list", "skills/get", "resources/directory/read"}, c.Method)
	if !isKnown && !c.Caller.isLocal && c.upstream.hasRestrictions(c.Caller) {
		return &RPCError{Code: protocol.CodeMethodNotFound, Message: "method not found: " + c.Method}
	}
	return nil
}

func (c *call) validateToolCall() error {
	if c.toolName == "" {
		return newInvalidParamsError(`tools/call requires a "name"`)
	}
	for _, member := range c.params {
		// A server with a case-insensitive decoder would use arguments that the rules did not check.
		if member.Key != "arguments" && strings.EqualFold(member.Key, "arguments") {
			return newInvalidParamsError(`%q must be spelled "arguments"`, member.Key)
		}
	}
	if c.upstream.excludesTool(c.toolName) {
		return newUnknownToolError(c.Server, c.toolName)
	}
	return nil
}

// validateRequestState rejects a modern retry to a legacy server, which would run it again as a new call.
func (c *call) validateRequestState(conn *connection) error {
	if c.Caller.Modern && !conn.isModern && c.params.Get("requestState") != nil {
		return newInvalidParamsError("unknown requestState")
	}
	return nil
}

// validateVisibility rejects a model's call of an app-only tool, and an app's call of a model-only tool.
func (c *call) validateVisibility() error {
	isFromModel := c.Origin == OriginModel || c.Origin == OriginScript || c.Wrapped
	switch {
	case isFromModel && c.tool.HiddenFromModel:
		return newUnknownToolError(c.Server, c.toolName)
	case c.Origin == OriginApp && c.tool.HiddenFromApp:
		return c.wrapRejection(errors.New(`the tool's _meta.ui.visibility does not include "app"`))
	}
	return nil
}

// validateHeaders returns an error if the client's Mcp-Param headers differ from the arguments that they mirror.
func (c *call) validateHeaders() error {
	if c.Header == nil {
		return nil
	}
	for _, mirror := range c.tool.mirrors {
		value, isPresent := mirror.Value(c.params.Get("arguments"))
		sent := c.Header[mirror.Header]
		if isPresent && !protocol.HeaderEquals(sent, value) || !isPresent && sent != nil {
			c.lease.conn.lists.evict("tools/list") // the client may have a newer definition
			message := "the header " + mirror.Header + " does not match the arguments"
			return &RPCError{Code: protocol.CodeHeaderMismatch, Message: message}
		}
	}
	return nil
}
