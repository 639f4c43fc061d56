package webapi

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
)

// AddTool registers a tool whose result is the return value of handler, encoded as JSON text.
func AddTool[In, Out any](server *mcp.Server, tool *mcp.Tool, handler func(context.Context, In) (Out, error)) {
	builtin.AddTool(server, tool, func(ctx context.Context, input In) (*mcp.CallToolResult, error) {
		output, err := handler(ctx, input)
		if err != nil {
			return nil, err
		}
		data, err := EncodeJSON(output)
		return builtin.Text(string(data)), err
	})
}

// NewWriteAnnotations returns the annotations of a tool that modifies an external service.
func NewWriteAnnotations(destructive, idempotent bool) *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{DestructiveHint: &destructive, IdempotentHint: idempotent, OpenWorldHint: new(true)}
}
