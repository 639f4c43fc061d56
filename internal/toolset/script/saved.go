package script

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

// ServerName is the server whose tools are the saved scripts.
const ServerName = "scripts"

// A File is a script with its parsed header.
type File struct {
	Source string
	Header
}

// ReadFile reads the script at path.
func ReadFile(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	script, err := Read(file)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return script, nil
}

// Read reads a script in UTF-8, or in UTF-16 with a byte order mark.
func Read(reader io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(text.NewDecodingReader(reader), MaxSourceBytes+1))
	switch {
	case err != nil:
		return File{}, err
	case len(data) > MaxSourceBytes:
		return File{}, fmt.Errorf("the script exceeds %d MB", MaxSourceBytes>>20)
	case len(bytes.TrimSpace(data)) == 0:
		return File{}, errors.New("the script is empty")
	case !utf8.Valid(data):
		return File{}, errors.New("the script is not valid UTF-8; save it in that encoding")
	}
	header, err := ParseHeader(string(data))
	return File{Source: string(data), Header: header}, err
}

type optionsKey struct{}

// WithOptions returns a context in which a saved script runs with opts. A front end uses it to send the script's
// calls as it sends its own.
func WithOptions(ctx context.Context, opts Options) context.Context {
	return context.WithValue(ctx, optionsKey{}, opts)
}

// CallSaved serves request, a tools/call on h of one of the saved scripts in files.
func CallSaved(ctx context.Context, h *hub.Hub, files map[string]File, request hub.Request) (json.RawMessage, error) {
	name := rawjson.String(rawjson.Get(request.Params, "name"))
	file, ok := files[name]
	if !ok {
		return nil, fmt.Errorf("%w %q on %s", hub.ErrUnknownTool, name, ServerName)
	}
	args, err := file.CompleteArgs(rawjson.Get(request.Params, "arguments"))
	if ctx.Value(insideScriptKey{}) != nil {
		err = errors.New("a script cannot call a saved script")
	}
	if err != nil {
		return json.RawMessage(hub.TextResult(err.Error(), true)), nil
	}
	opts, ok := ctx.Value(optionsKey{}).(Options)
	if !ok {
		opts.Host = newRelayHost(h, request)
	}
	opts.Args = args
	return json.RawMessage(Run(ctx, file.Source, opts).ToolResult()), ctx.Err()
}

// NewHubHost returns a Host with the servers of h, which start when the script first uses them.
func NewHubHost(h *hub.Hub, send func(context.Context, *Call) (json.RawMessage, error)) Host {
	return Host{
		Servers:   h.Servers(),
		ListTools: func(ctx context.Context, server string) ([]hub.Tool, error) { return h.Tools(ctx, server) },
		Send:      send,
	}
}

// newRelayHost returns a Host that sends each call with the caller and the callbacks of outer.
func newRelayHost(h *hub.Hub, outerRequest hub.Request) Host {
	return NewHubHost(h, func(ctx context.Context, call *Call) (json.RawMessage, error) {
		inner := outerRequest
		inner.Server, inner.Origin, inner.Wrapped = call.Tool.Server, hub.OriginScript, outerRequest.Caller != nil
		inner.Params = rawjson.Object{}.Set("name", rawjson.Quote(call.Tool.Name)).Set("arguments",
			call.Arguments).JSON()
		inner.Header, inner.Notify = nil, nil
		if outerRequest.Approve != nil {
			inner.Approve = func(ctx context.Context, approval hub.Approval) (bool, error) {
				return call.Approve(ctx, approval, func(ctx context.Context) (Answer, error) {
					if isApproved, err := outerRequest.Approve(ctx, approval); err != nil || !isApproved {
						return Decline, err
					}
					return ApproveOnce, nil
				})
			}
		}
		return h.Relay(ctx, inner)
	})
}
