package toolset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

const runScriptDescription = "Run JavaScript that calls tools. Use it to export, join, filter or total data, or " +
	"for many calls: the data stays in the script, and you get only what it returns or logs. " +
	"`await tools.SERVER.TOOL({…})` calls SERVER__TOOL and gives its whole result, parsed if it is JSON " +
	"(a second argument {text: true} keeps the text); errors throw. " +
	"Promise.all runs 16 calls at once. Globals: toCSV(objects) or toCSV(arrays, columns); " +
	"parseCSV(text), which gives objects of strings; readResult(handle). Integers beyond 2^53 are BigInt. " +
	"No imports, files or network."

const (
	maxResultTypeBytes     = 400
	maxResultTypeListBytes = 1000
)

// offersScripts is false for a constrained model, which is too small to write a script.
func (t *Toolset) offersScripts() bool { return t.opts.Scripts && !t.opts.Constrained }

// defineRunScript appends the result types of the tools in listed, since a model's API omits output schemas.
func defineRunScript(listedTools []hub.Tool) Definition {
	var resultTypes strings.Builder
	for _, tool := range listedTools {
		if resultType := formatResultType(tool); resultType != "" {
			line := fmt.Sprintf("\n%s gives %s", script.FormatToolPath(tool), resultType)
			if resultTypes.Len()+len(line) <= maxResultTypeListBytes {
				resultTypes.WriteString(line)
			}
		}
	}
	return defineMetaTool(RunScript, false, runScriptDescription+resultTypes.String(),
		`{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`)
}

// formatResultType returns the type of tool's result in a script, or "" if the tool declares none.
func formatResultType(tool hub.Tool) string {
	if resultType := script.FormatResultType(tool); resultType != "any" {
		return text.Truncate(resultType, maxResultTypeBytes)
	}
	return ""
}

// addResultType adds the result type of a tool to its description in a search result.
func (t *Toolset) addResultType(description string, index int) string {
	if !t.offersScripts() {
		return description
	}
	resultType := formatResultType(t.tools[index])
	if resultType == "" {
		return description
	}
	return string(rawjson.Set([]byte(description), "scriptResult", rawjson.Quote(resultType)))
}

func (t *Toolset) resolveRunScript(input []byte) Resolution {
	if !t.offersScripts() {
		return t.rejectUnknownTool(RunScript)
	}
	var params struct{ Code string }
	if err := decodeArguments(input, defineRunScript(nil), &params, false); err != nil || params.Code == "" {
		return newRejectionf("Invalid arguments: %v",
			errors.Join(err, errors.New("code must be a string of JavaScript")))
	}
	return Resolution{Script: params.Code}
}

// WithScriptSender returns a context in which the calls of a saved script go to send.
func (t *Toolset) WithScriptSender(ctx context.Context, owner string, send Sender) context.Context {
	return script.WithOptions(ctx, t.newScriptOptions(owner, send))
}

func (t *Toolset) runScript(ctx context.Context, owner, source string, send Sender) json.RawMessage {
	return t.Shrink(owner, script.Run(ctx, source, t.newScriptOptions(owner, send)).ToolResult())
}

func (t *Toolset) newScriptOptions(owner string, send Sender) script.Options {
	var servers []string
	for _, tool := range t.tools {
		if !slices.Contains(servers, tool.Server) {
			servers = append(servers, tool.Server)
		}
	}
	return script.Options{Semaphore: t.opts.ScriptSemaphore, Host: script.Host{
		Servers: servers,
		ListTools: func(_ context.Context, server string) ([]hub.Tool, error) {
			return slices.DeleteFunc(slices.Clone(t.tools),
				func(tool hub.Tool) bool { return tool.Server != server }), nil
		},
		Send: func(ctx context.Context, call *script.Call) (json.RawMessage, error) {
			return send(ctx, Resolution{Tool: call.Tool, Arguments: call.Arguments, Wrapped: true, ScriptCall: call})
		},
		ReadResult: func(handle string) (string, bool) { return t.opts.Store.Get(owner, handle) },
	}}
}
