package builtin

import (
	"context"
	"fmt"
	"io"
	"net"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// An Endpoint accepts in-process connections to one server.
type Endpoint struct {
	server  *mcp.Server
	handler mcp.MethodHandler // the server's outermost handler
}

// NewEndpoint adds panic recovery to server as its outermost middleware. The endpoint sends tool calls straight to
// that handler, so server must have all its other middleware already.
func NewEndpoint(server *mcp.Server) *Endpoint {
	endpoint := &Endpoint{server: server}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		endpoint.handler = recoverPanics(next)
		return endpoint.handler
	})
	return endpoint
}

// recoverPanics turns a panic in next into an error, so that it does not end the process and its other servers.
func recoverPanics(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if value := recover(); value != nil {
				result, err = nil, fmt.Errorf("internal error in %s: %v", method, value)
			}
		}()
		return next(ctx, method, request)
	}
}

// Connect starts a session and returns the client's end, which carries newline-delimited JSON-RPC as stdio does.
func (e *Endpoint) Connect(ctx context.Context) (io.ReadWriteCloser, error) {
	clientEnd, serverEnd := net.Pipe()
	pipe := &pipeTransport{
		stream:     serverEnd,
		lines:      transport.NewLineReader(serverEnd, 16<<10),
		dispatcher: newDispatcher(ctx, e.handler, serverEnd),
	}
	var err error
	pipe.dispatcher.session, err = e.server.Connect(ctx, pipe, nil)
	return clientEnd, err
}

// A pipeTransport passes tool calls to its dispatcher, and every other message to the SDK's session.
type pipeTransport struct {
	stream     net.Conn
	lines      *transport.LineReader
	dispatcher *dispatcher
}

func (t *pipeTransport) Connect(context.Context) (mcp.Connection, error) { return t, nil }

func (t *pipeTransport) SessionID() string { return "" }

func (t *pipeTransport) Close() error {
	t.dispatcher.cancelAll()
	return t.stream.Close()
}

func (t *pipeTransport) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, err := t.lines.Next()
		if err != nil {
			t.dispatcher.cancelAll()
			return nil, err
		}
		frame, _ := transport.Decode(line) // DecodeMessage reports a malformed line below
		if frame.Method == "tools/call" && frame.IsRequest() {
			t.dispatcher.startCall(frame)
			continue
		}
		if frame.Method == "notifications/cancelled" {
			t.dispatcher.cancelCall(rawjson.Get(frame.Params, "requestId"))
		}
		return jsonrpc.DecodeMessage(line)
	}
}

func (t *pipeTransport) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := encodeMessage(message)
	if err != nil {
		return err
	}
	_, err = t.stream.Write(append(line, '\n')) // a write to net.Pipe is atomic
	return err
}

// encodeMessage is jsonrpc.EncodeMessage without its second scan of a result, which for tools/list can be megabytes.
func encodeMessage(message jsonrpc.Message) ([]byte, error) {
	response, ok := message.(*jsonrpc.Response)
	if !ok || response.Error != nil {
		return jsonrpc.EncodeMessage(message)
	}
	return (&transport.Frame{ID: rawjson.Marshal(response.ID.Raw()), Result: response.Result}).JSON(), nil
}
