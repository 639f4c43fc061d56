package hub

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// Errors for calls that were not sent. Returned errors wrap them.
var (
	ErrDenied        = errors.New("denied by a rule")
	ErrUnapproved    = errors.New("needs approval, and there is no user to ask")
	ErrDeclined      = errors.New("declined by the user")
	ErrDryRun        = errors.New("skipped, because this is a dry run")
	ErrUnknownTool   = errors.New("unknown tool")
	ErrUnknownServer = errors.New("unknown server")
	ErrStarting      = errors.New("is still starting")
	ErrClosed        = errors.New("was stopped")
)

// ErrNotAsked is wrapped by the error of Request.Ask if the input request could not be delivered with its call.
// The hub then routes the input request to another of the client's calls to the same server.
var ErrNotAsked = errors.New("the input request was not delivered")

// An RPCError is a JSON-RPC error. A server returns it, or Callbacks.Ask returns it to be sent to a server.
type RPCError struct {
	Code    int
	Message string
	Data    json.RawMessage

	raw []byte // as received, including unknown fields
}

// ParseRPCError parses the "error" member of a response.
func ParseRPCError(raw json.RawMessage) *RPCError {
	members := rawjson.Members(raw)
	code, _ := strconv.Atoi(string(members.Get("code")))
	return &RPCError{Code: code, Message: rawjson.String(members.Get("message")), Data: members.Get("data"), raw: raw}
}

func (e *RPCError) Error() string { return fmt.Sprintf("%s (error %d)", e.Message, e.Code) }

// JSON returns the error as the "error" member of a response.
func (e *RPCError) JSON() json.RawMessage {
	if e.raw != nil {
		return e.raw
	}
	return protocol.ErrorObject(e.Code, e.Message, e.Data)
}

// withCode returns a copy of the error with a different code.
func (e *RPCError) withCode(code int) *RPCError {
	return ParseRPCError(rawjson.Set(e.JSON(), "code", rawjson.Marshal(code)))
}

func newInvalidParamsError(format string, args ...any) error {
	return &RPCError{Code: protocol.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

func newUnknownToolError(server, name string) error {
	return fmt.Errorf("%w %q on %s", ErrUnknownTool, name, server)
}

func isRPCError(err error) bool {
	_, ok := errors.AsType[*RPCError](err)
	return ok
}

func hasErrorCode(err error, code int) bool {
	rpcErr, ok := errors.AsType[*RPCError](err)
	return ok && rpcErr.Code == code
}

// wrapWithServerName prefixes an unwrapped RPCError with server, and returns any other error unchanged.
func wrapWithServerName(server string, err error) error {
	if _, ok := err.(*RPCError); ok { //nolint:errorlint // a wrapped error already names the server
		return fmt.Errorf("%s: %w", server, err)
	}
	return err
}

// A ServerError reports that a server failed to start or to respond.
type ServerError struct {
	Server string
	Err    error
	// Stderr contains the server's last stderr lines.
	Stderr []string
	// NonProtocolOutput contains its last stdout lines that were not protocol messages.
	NonProtocolOutput []string
	// SandboxDenials explains the accesses that its sandbox denied.
	SandboxDenials []string
}

func (e *ServerError) Error() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %v", e.Server, e.Err)
	for _, line := range e.NonProtocolOutput {
		out.WriteString("\n  stdout: " + text.Truncate(line, 300))
	}
	for _, line := range e.Stderr {
		out.WriteString("\n  stderr: " + text.Truncate(line, 300))
	}
	for _, line := range e.SandboxDenials {
		out.WriteString("\n  " + line)
	}
	return out.String()
}

func (e *ServerError) Unwrap() error { return e.Err }
