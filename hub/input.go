package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
)

// An InputRequest is a server's request for input: "elicitation/create",
// "sampling/createMessage" or, for a gateway's client, "roots/list".
type InputRequest struct {
	Server string
	Method string
	Params json.RawMessage
}

// resolveInputRequests returns the "inputResponses" object for requests, or nil if requests is empty.
func (c *call) resolveInputRequests(ctx context.Context, conn *connection, requests rawjson.Object) ([]byte, error) {
	var responses rawjson.Object
	for _, request := range requests {
		method := rawjson.String(rawjson.Get(request.Value, "method"))
		response, err := c.resolveInputRequest(ctx, conn, method, rawjson.Get(request.Value, "params"))
		if err != nil {
			return nil, fmt.Errorf("%s requested input (%s): %w", c.Server, method, err)
		}
		responses = responses.Set(request.Key, response)
	}
	if responses == nil {
		return nil, nil
	}
	return responses.JSON(), nil
}

// resolveInputRequest returns the result of the input request with method and params.
func (c *call) resolveInputRequest(
	ctx context.Context, conn *connection, method string, params []byte,
) ([]byte, error) {
	capability := protocol.Capability(method)
	isSupported := c.Ask != nil && capability != "" && rawjson.Get(c.Caller.Capabilities, capability) != nil
	switch {
	case capability == "roots" && (!isSupported || c.Caller.isLocal || conn.upstream.hasDirectoryArgument()):
		return conn.upstream.listRoots(), nil
	case capability == "elicitation" && !isSupported && c.Caller.isLocal:
		return []byte(`{"action":"cancel"}`), nil // there is no user to prompt
	case !isSupported:
		return nil, &RPCError{Code: protocol.CodeMethodNotFound, Message: "the client does not support " + method}
	case capability == "sampling" && c.Caller.isLocal:
		if err := c.authorizeSampling(ctx, method, params); err != nil {
			return nil, err
		}
	case !c.Caller.isLocal:
		var err error
		params, err = protocol.TranslateInputRequest(method, params, c.Caller.revision(), c.Caller.Capabilities)
		if err != nil {
			return nil, newInvalidParamsError("%v", err)
		}
	}
	return c.Ask(ctx, InputRequest{Server: c.Server, Method: method, Params: params})
}

// hasDirectoryArgument reports whether one of the server's arguments is a directory. Some servers
// replace such directories with the client's roots, which would extend the access that the user granted.
func (u *upstream) hasDirectoryArgument() bool {
	return slices.ContainsFunc(u.statArguments(), os.FileInfo.IsDir)
}

// listRoots returns the result of roots/list.
func (u *upstream) listRoots() []byte {
	var roots [][]byte
	if u.URL == "" && !u.hasDirectoryArgument() {
		for _, dir := range u.hub.opts.Roots {
			uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
			roots = append(roots, rawjson.Marshal(map[string]string{"uri": uri.String(), "name": filepath.Base(dir)}))
		}
	}
	return rawjson.Object{}.Set("roots", rawjson.Array(roots)).JSON()
}
