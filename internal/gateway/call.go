package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

// A target is a request after routing, with the names that its server uses.
type target struct {
	server  string
	subject string // the tool name, prompt name or resource URI
	params  []byte
	aliased bool // the client used an alias of the URI in subject
	wrapped bool // the client used call_tool
	compact bool // subject is an offered name, which the caller's toolset has yet to resolve

	scriptCall *script.Call // set if a script makes the call
}

// handleCall serves the methods during which a server may request input.
func (g *Gateway) handleCall(ctx context.Context, r *request) ([]byte, error) {
	if r.caller.Modern {
		if state := rawjson.String(r.params.Get("requestState")); strings.HasPrefix(state, g.statePrefix) {
			return g.resumeCall(ctx, r, state)
		}
	}
	t := &target{params: r.Params}
	subject, subjectKey := protocol.Subject(r.Method, r.params), "name"
	var err error
	switch {
	case subject == "":
		return nil, newInvalidParamsError("%s requires a name or a uri", r.Method)
	case r.Method == "resources/read":
		subjectKey = "uri"
		t.server, t.subject, err = g.locateResource(ctx, r, subject)
		t.aliased = t.subject != subject
	case r.Method == "tools/call" && g.opts.Compact:
		t.subject, t.compact = subject, true
	case r.Method == "tools/call":
		t.server, t.subject, err = g.locateTool(ctx, r, subject)
	default:
		t.server, t.subject, err = g.splitQualifiedName(subject)
	}
	if err != nil {
		return nil, err
	}
	if t.subject != subject {
		t.params = slices.Clone(r.params).Set(subjectKey, rawjson.Quote(t.subject)).JSON()
	}
	if r.caller.Modern && r.hasCapabilities() {
		return g.relaySuspendable(ctx, r, t)
	}
	return g.relayRequest(ctx, r, t)
}

func (g *Gateway) handleCompletion(ctx context.Context, r *request) ([]byte, error) {
	ref := rawjson.Members(r.params.Get("ref"))
	t, subjectKey := &target{}, "name"
	var err error
	if uri := rawjson.String(ref.Get("uri")); uri != "" {
		subjectKey = "uri"
		t.server, t.subject, err = g.locateResource(ctx, r, uri)
	} else {
		t.server, t.subject, err = g.splitQualifiedName(rawjson.String(ref.Get("name")))
	}
	if err != nil {
		return nil, err
	}
	t.params = r.params.Set("ref", ref.Set(subjectKey, rawjson.Quote(t.subject)).JSON()).JSON()
	result, err := g.relayRequest(ctx, r, t)
	if rpcErr, ok := errors.AsType[*hub.RPCError](err); ok && rpcErr.Code == protocol.CodeMethodNotFound {
		// The gateway declares completions for every server, so a server without them yields an empty list.
		return r.encodeResult(rawjson.Object{}.Set("completion", []byte(`{"values":[]}`))), nil
	}
	return result, err
}
