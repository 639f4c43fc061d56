package gateway

import (
	"errors"
	"fmt"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/gateway/store"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// codeStoreUnavailable is the JSON-RPC error code for a request that needs the shared store during an outage.
const codeStoreUnavailable = 503

var (
	errClientDisconnected = errors.New("the client disconnected")
	errInputTimeout       = errors.New("timed out waiting for the client's input")
)

func newInvalidParamsError(format string, args ...any) error {
	return &hub.RPCError{Code: protocol.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

func newMethodNotFoundError(method string) error {
	return &hub.RPCError{Code: protocol.CodeMethodNotFound, Message: "method not found: " + method}
}

func newMissingMetaError(key string) error {
	return newInvalidParamsError("params._meta is missing %s", key)
}

// newMissingCapabilityError returns the error for a client that lacks the capabilities in required.
func newMissingCapabilityError(message string, required []byte) error {
	data := rawjson.Set(nil, "requiredCapabilities", required)
	return &hub.RPCError{Code: protocol.CodeMissingCapability, Message: message, Data: data}
}

func newHeaderMismatchError(name string) error {
	message := "the header " + name + " is missing, or does not match the body"
	return &hub.RPCError{Code: protocol.CodeHeaderMismatch, Message: message}
}

func newUnsupportedVersionError(requested string) error {
	data := rawjson.Object{}.
		Set("supported", rawjson.Marshal(protocol.Versions())).
		Set("requested", rawjson.Quote(requested))
	const message = "unsupported protocol version"
	return &hub.RPCError{Code: protocol.CodeUnsupportedVersion, Message: message, Data: data.JSON()}
}

// buildErrorResponse returns the response to r for err. A server's own JSON-RPC error is passed on unchanged.
func (g *Gateway) buildErrorResponse(r *request, err error) transport.Frame {
	rpcErr, ok := err.(*hub.RPCError) //nolint:errorlint // a wrapped RPCError is a cause, not the response
	if !ok {
		code := protocol.CodeInternal
		if errors.Is(err, hub.ErrUnknownTool) || errors.Is(err, hub.ErrUnknownServer) {
			code = protocol.CodeInvalidParams
		} else if errors.Is(err, store.ErrUnavailable) {
			code = codeStoreUnavailable
		}
		message := err.Error()
		if serverErr, ok := errors.AsType[*hub.ServerError](err); ok && r.caller.Principal != "" {
			// Omit stderr: that of a shared server can contain data from other principals' calls.
			message = serverErr.Server + ": " + serverErr.Err.Error()
		}
		rpcErr = &hub.RPCError{Code: code, Message: g.opts.Redactor.String(message)}
	}
	r.errorCode = rpcErr.Code
	return transport.Frame{ID: r.ID, Error: rpcErr.JSON()}
}

// buildDecodeErrorResponse returns the response to input that is not a valid JSON-RPC message.
func buildDecodeErrorResponse(id []byte, err error) transport.Frame {
	code := protocol.CodeInvalidRequest
	if errors.Is(err, rawjson.ErrSyntax) {
		code = protocol.CodeParse
	}
	return transport.Frame{ID: id, Error: protocol.ErrorObject(code, err.Error(), nil)}
}
