package patchbay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
	"github.com/patchbay-mcp/patchbay/internal/timing"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
	"github.com/patchbay-mcp/patchbay/llm"
)

// maxScriptEventTextBytes limits Message in the result event of a script's call. Result has the entire result.
const maxScriptEventTextBytes = 2000

// RunScript runs the JavaScript in source without a model, and returns its value: a string as it is, and any other
// value as JSON. args is a JSON object, or nil. The calls need approval as a model's do. Nothing is saved.
func (h *Host) RunScript(ctx context.Context, source string, args json.RawMessage, callbacks Callbacks) (string,
	error) {
	t := &task{Conversation: h.Start(), callbacks: callbacks}
	start, parent := time.Now(), agent.Event{ID: "script"}
	host := script.NewHubHost(h.hub, func(ctx context.Context, call *script.Call) (json.RawMessage, error) {
		return t.sendScriptCall(ctx, parent, call)
	})
	host.Log = func(line string, isError bool) {
		event := agent.Event{Type: agent.EventLog, Text: line}
		if isError {
			event.Text, event.Error = "", line
		}
		t.emit(event)
	}
	result := script.Run(ctx, source, script.Options{Host: host, Args: args})
	done := agent.Event{Type: agent.EventDone, Text: result.Value, DurationMS: timing.MillisecondsSince(start)}
	if result.Err == nil {
		t.emit(done)
		return result.Value, nil
	}
	err := fmt.Errorf("%w\n%s", result.Err, result.Calls.DescribeWrites())
	done.Text, done.Error = "", err.Error()
	t.emit(done)
	return "", err
}

// sendScriptCall sends one call of the script whose EventCall is parent, and emits the call's events.
func (t *task) sendScriptCall(ctx context.Context, parent agent.Event, call *script.Call) (json.RawMessage, error) {
	start := time.Now()
	event := agent.Event{
		Type: agent.EventCall, ID: fmt.Sprintf("%s.%d", parent.ID, call.Number), Parent: parent.ID, Step: parent.Step,
		Server: call.Tool.Server, Tool: call.Tool.Name, Arguments: call.Arguments,
	}
	t.emit(event)
	result, err := t.callTool(hub.WithLabel(ctx, event.ID), event,
		toolset.Resolution{Tool: call.Tool, Arguments: call.Arguments, ScriptCall: call})

	event.Type, event.Result, event.Definition = agent.EventResult, json.RawMessage(result), call.Tool.Raw
	var converted agent.Result
	switch rpcErr, isRPCError := errors.AsType[*hub.RPCError](err); {
	case isRPCError:
		event.Result = rawjson.Set(nil, "error", rpcErr.JSON())
		converted = agent.Result{Outcome: agent.OutcomeError, Text: err.Error()}
	case errors.Is(err, script.ErrEnded):
		converted = agent.Result{Outcome: agent.OutcomeSkipped, Text: agent.NotRun}
	case err != nil:
		converted = t.convertError(ctx, err, !call.Tool.ReadOnly)
	default:
		converted = convertResult(result)
	}
	event.Outcome = cmp.Or(converted.Outcome, agent.OutcomeOK)
	event.Message = &llm.Message{
		Role: llm.RoleTool, Text: text.Truncate(t.host.redact(converted.Text), maxScriptEventTextBytes),
		IsError: event.Outcome != agent.OutcomeOK,
	}
	event.DurationMS, event.Bytes = timing.MillisecondsSince(start), len(event.Result)
	t.emit(event)
	if err != nil {
		return nil, redactedError{err, t.host.redact(err.Error())}
	}
	return json.RawMessage(result), nil
}

// A redactedError is an error whose message contains no credential.
type redactedError struct {
	cause   error
	message string
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }

// requestScriptApproval prompts for call, unless its script already has an answer.
func (t *task) requestScriptApproval(
	ctx context.Context, event agent.Event, request hub.Approval, call *script.Call,
) (bool, error) {
	return call.Approve(ctx, request, func(ctx context.Context) (script.Answer, error) {
		consent, err := t.requestConsent(ctx, event, request)
		switch consent {
		case ForScript:
			return script.ApproveForScript, err
		case Once, ForConversation, ForServer, ForFileChanges:
			return script.ApproveOnce, err
		}
		return script.Decline, err
	})
}
