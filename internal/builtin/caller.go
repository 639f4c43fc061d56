package builtin

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
)

const (
	// Keys of a request's _meta that describe the caller.
	metaCallerKind = "io.patchbay/caller"
	metaCallerID   = "io.patchbay/callerId"
	// metaTruncated is true in the _meta of a result that omits some of the requested data.
	metaTruncated = "io.patchbay/truncated"
)

// MaxScriptResultBytes replaces, for a script, a default limit that protects a model's context.
const MaxScriptResultBytes = transport.MaxMessage - 1<<20

// A Caller identifies the origin of a tool call. Its fields are empty if the client does not send them.
type Caller struct {
	// Kind is "user", "model", "script" or "client".
	Kind string
	// ID distinguishes callers that share one MCP session, such as the clients of a gateway.
	ID string
}

// IsScript reports whether the result goes to a script, and so does not enter a model's context.
func (c Caller) IsScript() bool { return c.Kind == "script" }

// ParseCaller reads the caller from the _meta of request.
func ParseCaller(request *mcp.CallToolRequest) Caller {
	kind, _ := request.Params.Meta[metaCallerKind].(string)
	id, _ := request.Params.Meta[metaCallerID].(string)
	return Caller{Kind: kind, ID: id}
}

type callerKey struct{}

// GetCaller returns the caller from the context of a Handler.
func GetCaller(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// MarkTruncated sets the _meta key that makes a script throw instead of using part of the data, if isTruncated is
// true. It returns result.
func MarkTruncated(result *mcp.CallToolResult, isTruncated bool) *mcp.CallToolResult {
	if isTruncated {
		result.Meta = mcp.Meta{metaTruncated: true}
	}
	return result
}
