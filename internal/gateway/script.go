package gateway

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/mcp/protocol"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

// maxRunningScripts bounds the memory of all clients' scripts. Further scripts wait.
const maxRunningScripts = 8

// withScriptSender returns a context in which a saved script's calls are forwarded on behalf of r.
func (g *Gateway) withScriptSender(ctx context.Context, r *request, requestInput inputFunc) (context.Context, error) {
	callerTools, err := g.getToolset(ctx, r)
	if err != nil {
		return nil, err
	}
	send := func(ctx context.Context, call toolset.Resolution) (json.RawMessage, error) {
		return g.forwardScriptCall(ctx, r, call.ScriptCall, requestInput)
	}
	return callerTools.WithScriptSender(ctx, formatHandleOwner(r.caller.Principal, r.caller.Session), send), nil
}

// forwardScriptCall forwards one call of the script that r started. The client saw only the script, so the call
// is wrapped. It reports no progress, because the progress of one request must increase.
func (g *Gateway) forwardScriptCall(
	ctx context.Context, r *request, call *script.Call, requestInput inputFunc,
) (json.RawMessage, error) {
	params := rawjson.Object{}.Set("name", rawjson.Quote(call.Tool.Name)).Set("arguments", call.Arguments)
	if meta := rawjson.Members(r.params.Get("_meta")).Set(protocol.MetaProgress, nil); len(meta) > 0 {
		params = params.Set("_meta", meta.JSON())
	}
	t := &target{
		server: call.Tool.Server, subject: call.Tool.Name, params: params.JSON(), wrapped: true, scriptCall: call,
	}
	return g.forwardRequest(ctx, r, t, requestInput, func(string, json.RawMessage) {})
}

// requestScriptApproval is requestApproval for a script's call. Its form can approve all such calls of the script.
func requestScriptApproval(
	ctx context.Context, requestInput inputFunc, approval hub.Approval, call *script.Call,
) (bool, error) {
	return call.Approve(ctx, approval, func(ctx context.Context) (script.Answer, error) {
		message := fmt.Sprintf("A script calls %s.%s with these arguments. Run it?\n%s",
			approval.Server, approval.Tool, approval.Arguments)
		result, err := elicitApproval(ctx, requestInput, approval.Server, message,
			`{"all":{"type":"boolean","title":"Approve all such calls in this script","default":false}}`)
		switch {
		case err != nil || rawjson.String(rawjson.Get(result, "action")) != "accept":
			return script.Decline, err
		case string(rawjson.Get(result, "content", "all")) == "true":
			return script.ApproveForScript, nil
		}
		return script.ApproveOnce, nil
	})
}
