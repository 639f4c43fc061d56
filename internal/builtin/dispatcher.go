package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/mcp/transport"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// maxPooledBytes is the capacity of the largest response buffer that is reused.
const maxPooledBytes = 1 << 20

// A dispatcher runs the tool calls of one session. It bypasses the SDK's message loop, which decodes each request
// twice and scans each result three times, at a higher cost than most built-in tools have themselves.
type dispatcher struct {
	ctx       context.Context
	cancelAll context.CancelFunc
	handler   mcp.MethodHandler
	session   *mcp.ServerSession
	output    io.Writer
	buffers   sync.Pool // of *[]byte

	mu       sync.Mutex
	inFlight map[string]context.CancelFunc // by request ID
}

func newDispatcher(ctx context.Context, handler mcp.MethodHandler, output io.Writer) *dispatcher {
	d := &dispatcher{handler: handler, output: output, inFlight: map[string]context.CancelFunc{}}
	d.ctx, d.cancelAll = context.WithCancel(ctx)
	d.buffers.New = func() any { return new([]byte) }
	return d
}

// startCall runs request on a new goroutine, which writes the response.
func (d *dispatcher) startCall(request transport.Frame) {
	ctx, cancel := context.WithCancel(d.ctx)
	d.mu.Lock()
	d.inFlight[string(request.ID)] = cancel
	d.mu.Unlock()
	go func() {
		line := d.buffers.Get().(*[]byte)
		*line = append(d.runCall(ctx, (*line)[:0], request), '\n')
		d.cancelCall(request.ID)
		_, _ = d.output.Write(*line) // a write to net.Pipe is atomic, and fails only after the session has ended
		if cap(*line) <= maxPooledBytes {
			d.buffers.Put(line)
		}
	}()
}

func (d *dispatcher) cancelCall(id []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if cancel, ok := d.inFlight[string(id)]; ok {
		delete(d.inFlight, string(id))
		cancel()
	}
}

// runCall runs request and returns the JSON-RPC response, encoded in buffer.
func (d *dispatcher) runCall(ctx context.Context, buffer []byte, request transport.Frame) []byte {
	members := rawjson.Members(request.Params)
	meta := rawjson.Members(members.Get("_meta"))
	params := &mcp.CallToolParamsRaw{
		Name:      rawjson.String(members.Get("name")),
		Arguments: members.Get("arguments"),
		Meta:      decodeMeta(meta),
	}
	result, err := d.handler(ctx, request.Method, &mcp.CallToolRequest{Session: d.session, Params: params})
	if err != nil {
		return appendErrorResponse(buffer, request.ID, err)
	}
	response := append(buffer, `{"jsonrpc":"2.0","id":`...)
	response = append(response, request.ID...)
	response = append(response, `,"result":`...)
	isModern := rawjson.String(meta.Get(protocol.MetaVersion)) == protocol.Modern
	response, err = appendResult(response, result, isModern)
	if err != nil {
		return appendErrorResponse(buffer, request.ID, err)
	}
	if len(response) >= transport.MaxMessage { // the client would close the connection
		err := fmt.Errorf("the result exceeds the message limit of %d bytes; request less data", transport.MaxMessage)
		return appendErrorResponse(buffer, request.ID, err)
	}
	return append(response, '}')
}

// decodeMeta returns the members of a request's _meta that built-ins read.
func decodeMeta(members rawjson.Object) mcp.Meta {
	meta := mcp.Meta{}
	for _, member := range members {
		switch member.Key {
		case protocol.MetaProgress:
			meta[member.Key] = json.RawMessage(member.Value)
		case metaCallerKind, metaCallerID:
			meta[member.Key] = rawjson.String(member.Value)
		}
	}
	return meta
}

func appendErrorResponse(dst, id []byte, err error) []byte {
	rpcErr, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok {
		rpcErr = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
	}
	return (&transport.Frame{ID: id, Error: rawjson.Marshal(rpcErr)}).Append(dst)
}
