package toolset

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

// A Resolution is a finished Result, a Script, or a call of a real Tool.
type Resolution struct {
	// Result, if set, is the MCP result of a meta tool or a rejection. No server is called.
	Result json.RawMessage
	// Unknown reports that Result rejects a name that no tool has.
	Unknown bool
	// Script is the code of a run_script call.
	Script string

	// Tool is also set when Result rejects its arguments.
	Tool      hub.Tool
	Arguments json.RawMessage
	// Wrapped reports that the tool was not offered under its own name, so a client cannot have approved it by name.
	Wrapped bool
	// ScriptCall is set if a script makes the call.
	ScriptCall *script.Call
}

// A Sender sends the call of a real tool through the hub, and returns its MCP result.
type Sender func(ctx context.Context, call Resolution) (json.RawMessage, error)

// Execute returns the MCP result of call as a model should receive it. Large results are stored for owner.
func (t *Toolset) Execute(ctx context.Context, owner string, call Resolution, send Sender) (json.RawMessage, error) {
	if call.Result != nil {
		return call.Result, nil
	}
	if call.Script != "" {
		return t.runScript(ctx, owner, call.Script, send), nil
	}
	if call.Tool.Server == script.ServerName {
		ctx = t.WithScriptSender(ctx, owner, send)
	}
	result, err := send(ctx, call)
	if err != nil {
		return nil, err
	}
	return t.Shrink(owner, result), nil
}

func newTextResolution(text string) Resolution {
	return Resolution{Result: json.RawMessage(hub.TextResult(text, false))}
}

func newRejectionf(format string, args ...any) Resolution {
	return Resolution{Result: json.RawMessage(hub.TextResult(fmt.Sprintf(format, args...), true))}
}

func buildTextBlock(text string) []byte {
	return append(rawjson.AppendQuote([]byte(`{"type":"text","text":`), text), '}')
}
