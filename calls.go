package patchbay

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/toolname"
	"github.com/patchbay-mcp/patchbay/internal/toolset"
	"github.com/patchbay-mcp/patchbay/llm"
)

// maxCaptionBytes is the length up to which a result's text is taken for a caption of its structured content.
const maxCaptionBytes = 200

// Resolve implements agent.Toolbox.
func (t *task) Resolve(name string, arguments json.RawMessage) (agent.Job, error) {
	call := t.offer.toolset.Resolve(t.id, name, arguments)
	job := agent.Job{Server: call.Tool.Server, Tool: call.Tool.Name, Arguments: call.Arguments}
	switch {
	case call.Unknown:
		for server, err := range t.offer.catalog.Failures {
			if _, ok := toolname.CutServer(name, server); ok {
				return job, errors.New(t.describeUnavailableServer(server, err))
			}
		}
		return job, errors.New(hub.Result(call.Result).Text())
	case call.Tool.Name == "": // a meta tool
		job.Tool = name
		job.Run = func(ctx context.Context, event agent.Event) agent.Result { return t.executeCall(ctx, event, call) }
	case call.Result != nil: // invalid arguments
		job.Invalid = true
		job.Run = func(context.Context, agent.Event) agent.Result {
			return agent.Result{Outcome: agent.OutcomeInvalid, Text: hub.Result(call.Result).Text(), Definition: call.Tool.Raw}
		}
	default:
		t.bindLiveTool(&job, call)
	}
	return job, nil
}

// bindLiveTool makes job use the server's current definition of the tool, because the catalogue may be from a cache.
func (t *task) bindLiveTool(job *agent.Job, call toolset.Resolution) {
	var once sync.Once
	var loadErr error
	loadDefinition := func(ctx context.Context) error {
		once.Do(func() {
			var tool hub.Tool
			tool, loadErr = t.host.hub.Tool(ctx, call.Tool.Server, call.Tool.Name)
			if loadErr == nil {
				call.Tool = tool
			}
		})
		return loadErr
	}
	job.ReadOnly = func(ctx context.Context) bool { return loadDefinition(ctx) == nil && call.Tool.ReadOnly }
	job.Run = func(ctx context.Context, event agent.Event) agent.Result {
		defer t.turn.markWriteDone(event.ID)
		err := loadDefinition(ctx)
		if call.Tool.ReadOnly {
			t.turn.markWriteDone(event.ID)
		} else if !call.Tool.OpenWorld { // closed-world servers often share this machine's files
			t.turn.awaitEarlierWrites(ctx, event.ID)
		}
		var result agent.Result
		switch {
		case ctx.Err() != nil:
			return agent.Result{Outcome: agent.OutcomeSkipped, Text: agent.NotRun}
		case err != nil:
			result = t.convertError(ctx, err, false)
		default:
			result = t.executeCall(hub.WithLabel(ctx, event.ID), event, call)
		}
		result.Definition = call.Tool.Raw
		return result
	}
}

// executeCall runs call through the Toolset. event is the call's EventCall.
func (t *task) executeCall(ctx context.Context, event agent.Event, call toolset.Resolution) agent.Result {
	var serverResult json.RawMessage // before it is shrunk
	send := func(ctx context.Context, call toolset.Resolution) (json.RawMessage, error) {
		if call.ScriptCall != nil {
			return t.sendScriptCall(ctx, event, call.ScriptCall)
		}
		result, err := t.callTool(ctx, event, call)
		serverResult = json.RawMessage(result)
		if rpcErr, ok := errors.AsType[*hub.RPCError](err); ok {
			serverResult = rawjson.Set(nil, "error", rpcErr.JSON())
			message := strings.TrimSpace(t.host.redact(err.Error() + " " + string(rpcErr.Data)))
			return json.RawMessage(hub.TextResult(message, true)), nil
		}
		return serverResult, err
	}
	output, err := t.offer.toolset.Execute(ctx, t.id, call, send)
	if err != nil {
		return t.convertError(ctx, err, !call.Tool.ReadOnly)
	}
	result := convertResult(hub.Result(output))
	result.Raw = serverResult
	return result
}

// callTool sends call, which the model or a script makes, through the hub. event is the call's EventCall.
func (t *task) callTool(ctx context.Context, event agent.Event, call toolset.Resolution) (hub.Result, error) {
	request := hub.Call{
		Server: call.Tool.Server, Tool: call.Tool.Name, Arguments: call.Arguments,
		Callbacks: t.newHubCallbacks(event, call.ScriptCall), Labels: t.getLabels(call.ScriptCall != nil),
	}
	if call.ScriptCall != nil {
		request.Origin = hub.OriginScript
	}
	return t.callRedacted(ctx, request)
}

// convertError tells the model why a call has no result, and how to proceed. mayWrite is false for a read-only call.
func (t *task) convertError(ctx context.Context, err error, mayWrite bool) agent.Result {
	outcome, hint := agent.OutcomeError, ""
	switch {
	case ctx.Err() != nil && errors.Is(err, errApprovalUnanswered):
		return agent.Result{Outcome: agent.OutcomeSkipped, Text: agent.NotRun}
	case ctx.Err() != nil:
		return agent.Result{Outcome: agent.OutcomeUnknown, Text: agent.UnknownOutcome}
	case errors.Is(err, hub.ErrDenied):
		outcome, hint = agent.OutcomeDenied, "Do not try to get the same effect another way."
	case errors.Is(err, hub.ErrDeclined):
		outcome, hint = agent.OutcomeDeclined, "Do not repeat it unless the user asks."
	case errors.Is(err, hub.ErrUnapproved), errors.Is(err, errApprovalUnanswered):
		outcome = agent.OutcomeUnapproved
		hint = "The call was refused. Do not repeat it; tell the user what you would have done."
	case errors.Is(err, hub.ErrDryRun):
		outcome = agent.OutcomeSkipped
		hint = "Nothing was changed. Go on with the rest, and say what would have been done."
	case errors.Is(err, hub.ErrUnknownTool):
		outcome = agent.OutcomeInvalid
	case mayWrite:
		hint = "The call may have taken effect. Check before you repeat it."
	}
	return agent.Result{Outcome: outcome, Text: strings.TrimSpace(t.host.redact(err.Error()) + "\n" + hint)}
}

// convertResult turns an MCP result into the text and images that the model receives.
func convertResult(raw hub.Result) agent.Result {
	result := agent.Result{Text: raw.Text(), Images: extractImages(raw.Content())}
	if structured := raw.Structured(); len(result.Text) < maxCaptionBytes && len(structured) > maxCaptionBytes {
		result.Text += "\n" + string(structured)
	}
	if strings.TrimSpace(result.Text) == "" {
		result.Text = "(no output)"
	}
	if raw.IsError() {
		result.Outcome = agent.OutcomeError
	}
	return result
}

func extractImages(blocks []hub.Content) []llm.Image {
	var images []llm.Image
	for _, block := range blocks {
		if strings.HasPrefix(block.MIMEType, "image/") && len(block.Data) > 0 {
			images = append(images, llm.Image{MIMEType: block.MIMEType, Data: block.Data})
		}
	}
	return images
}
