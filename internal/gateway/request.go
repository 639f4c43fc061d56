package gateway

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/gateway/auth"
	"github.com/patchbay-mcp/patchbay/internal/gateway/limiter"
	"github.com/patchbay-mcp/patchbay/internal/gateway/session"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/telemetry"
)

// A sender writes the messages that precede a request's response.
type sender interface {
	send(ctx context.Context, frame *transport.Frame) error
	// onDisconnect calls callback if the client disconnects before the response, unless stop is called first.
	onDisconnect(callback func()) (stop func() bool)
}

// A request is a client's JSON-RPC request and its transport context.
type request struct {
	transport.Frame
	params       rawjson.Object
	paramsBuffer [4]rawjson.Member
	caller       hub.Caller
	session      *session.Session // nil for a modern request over HTTP
	out          sender
	header       http.Header     // nil on stdio
	principal    *auth.Principal // nil on stdio
	remoteAddr   string
	slot         limiter.Holder
	traceLabel   string // correlates the request's frames in a trace
	errorCode    int    // the JSON-RPC error code of the response, or 0
}

// parseAndValidate parses the params and determines the era. headerVersion is the MCP-Protocol-Version header, if any.
func (r *request) parseAndValidate(headerVersion string) error {
	if r.Params != nil {
		var err error
		r.params, err = rawjson.Parse(r.Params, r.paramsBuffer[:])
		if err != nil {
			return newInvalidParamsError("params must be an object")
		}
	}
	if key, ok := r.params.FindDuplicateKey(); ok {
		return newInvalidParamsError("duplicate key %q in params", key)
	}
	var metaBuffer [6]rawjson.Member
	var meta rawjson.Object
	if raw := r.params.Get("_meta"); raw != nil {
		meta, _ = rawjson.Parse(raw, metaBuffer[:])
	}
	if meta.Get(protocol.MetaVersion) != nil || headerVersion == protocol.Modern {
		return r.validateModern(meta, headerVersion)
	}
	if headerVersion != "" && !protocol.IsLegacy(headerVersion) {
		return newUnsupportedVersionError(headerVersion)
	}
	return nil
}

// validateModern fills r.caller from meta, and checks that the HTTP headers match the body.
func (r *request) validateModern(meta rawjson.Object, headerVersion string) error {
	r.caller.Modern = true
	r.caller.Capabilities = meta.Get(protocol.MetaCapabilities)
	r.caller.Info = meta.Get(protocol.MetaClient)
	r.caller.LogLevel = rawjson.String(meta.Get(protocol.MetaLogLevel))
	switch version := rawjson.String(meta.Get(protocol.MetaVersion)); {
	case version == "":
		return newMissingMetaError(protocol.MetaVersion)
	case r.header != nil && version != headerVersion:
		return newHeaderMismatchError(protocol.HeaderVersion)
	case version != protocol.Modern:
		return newUnsupportedVersionError(version)
	case !rawjson.IsObject(r.caller.Capabilities):
		return newMissingMetaError(protocol.MetaCapabilities)
	case meta.Get(protocol.MetaLogLevel) != nil && protocol.Severity(r.caller.LogLevel) < 0:
		return newInvalidParamsError("unknown log level %q", r.caller.LogLevel)
	case r.header == nil:
		return nil
	case !slices.Equal(r.header[protocol.HeaderMethod], []string{r.Method}):
		return newHeaderMismatchError(protocol.HeaderMethod)
	}
	subject := protocol.Subject(r.Method, r.params)
	if subject != "" && !protocol.HeaderEquals(r.header[protocol.HeaderName], subject) {
		return newHeaderMismatchError(protocol.HeaderName)
	}
	return nil
}

// hasCapabilities reports whether the client declared any capability, and so may receive requests for input.
func (r *request) hasCapabilities() bool { return len(r.caller.Capabilities) > len("{}") }

// encodeResult encodes a result that the gateway itself produced, adding the fields of the client's era.
func (r *request) encodeResult(result rawjson.Object) []byte {
	if r.caller.Modern {
		result = protocol.ModernResult(r.Method, result)
	}
	return result.JSON()
}

// handleRequest returns the response to a validated request.
func (g *Gateway) handleRequest(ctx context.Context, r *request) transport.Frame {
	if r.traceLabel != "" {
		ctx = hub.WithLabel(ctx, r.traceLabel)
	}
	var span *telemetry.Span
	if g.opts.Telemetry != nil {
		ctx, span = g.startSpan(ctx, r)
	}
	result, err := g.dispatchRequest(ctx, r)
	response := transport.Frame{ID: r.ID, Result: result}
	if err != nil {
		response = g.buildErrorResponse(r, err)
	}
	if span != nil {
		span.EndRequest(result, r.errorCode, err)
	}
	return response
}

func (g *Gateway) dispatchRequest(ctx context.Context, r *request) ([]byte, error) {
	switch r.Method {
	case "tools/call", "prompts/get", "resources/read":
		return g.routeCall(ctx, r)
	case "tools/list", "prompts/list", "resources/list", "resources/templates/list":
		return g.handleList(ctx, r)
	case "skills/list":
		return g.handleList(ctx, r)
	case "skills/get", "resources/directory/read":
		return g.handleSkillRequest(ctx, r)
	case "completion/complete":
		return g.handleCompletion(ctx, r)
	case "server/discover", "subscriptions/listen":
		if !r.caller.Modern {
			return nil, newMissingMetaError(protocol.MetaVersion)
		}
		if r.Method == "server/discover" {
			return g.handleHandshake(ctx, r), nil
		}
		return g.handleListen(ctx, r)
	case "initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe":
		if r.caller.Modern {
			return nil, newMethodNotFoundError(r.Method)
		}
		return g.handleLegacyRequest(ctx, r)
	}
	if strings.HasPrefix(r.Method, "tasks/") {
		if err := r.validateTaskRequest(); err != nil {
			return nil, err
		}
		return g.routeTaskRequest(ctx, r)
	}
	// The method of an unknown extension can be routed only if there is one server.
	if servers := g.getServerNames(); len(servers) == 1 {
		return g.relayRequest(ctx, r, &target{server: servers[0], params: r.Params})
	}
	return nil, newMethodNotFoundError(r.Method)
}
