package inspector

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
)

type toolCall struct {
	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

func (in *Inspector) handleCall(w http.ResponseWriter, r *http.Request) error {
	var call toolCall
	if err := decodeRequest(w, r, &call); err != nil {
		return err
	}
	return in.runOperation(w, r, func(ctx context.Context, op *operation) (json.RawMessage, error) {
		return op.callTool(ctx, call, "")
	})
}

// callTool runs call and records it on the timeline. If appID is empty, the user made the call and it needs no
// approval. Otherwise that MCP App made it, and it is authorized like a model's call.
func (op *operation) callTool(ctx context.Context, call toolCall, appID string) (json.RawMessage, error) {
	op.emit(line{Type: "call", Value: call})
	recorder := op.in.opts.Timeline.NewRecorder()
	event := agent.Event{
		Type: agent.EventCall, Time: time.Now(), ID: rand.Text(),
		Server: call.Server, Tool: call.Tool, Arguments: call.Arguments,
	}
	recorder.RecordEvent(event)

	hubCall := hub.Call{
		Server: call.Server, Tool: call.Tool, Arguments: call.Arguments,
		Origin: hub.OriginUser, Callbacks: op.newUserCallbacks(),
	}
	if appID != "" {
		hubCall.Origin = hub.OriginApp
		hubCall.Approve = func(ctx context.Context, approval hub.Approval) (bool, error) {
			return approver{op, recorder, true}.approveAppCall(ctx, appID, event, approval)
		}
	}
	result, err := op.in.opts.Hub.Call(hub.WithLabel(ctx, event.ID), hubCall)

	resultEvent := event // a late approval callback may still read event
	resultEvent.Type, resultEvent.Time = agent.EventResult, time.Now()
	resultEvent.Result, resultEvent.Bytes = json.RawMessage(result), len(result)
	resultEvent.Outcome = getOutcome(result, err)
	if err != nil {
		resultEvent.Error = err.Error()
	}
	recorder.RecordEvent(resultEvent)
	return resultEvent.Result, err
}

func getOutcome(result hub.Result, err error) agent.Outcome {
	switch {
	case errors.Is(err, context.Canceled):
		return agent.OutcomeUnknown
	case errors.Is(err, hub.ErrDeclined):
		return agent.OutcomeDeclined
	case errors.Is(err, hub.ErrDenied):
		return agent.OutcomeDenied
	case errors.Is(err, hub.ErrDryRun):
		return agent.OutcomeSkipped
	case err != nil || result.IsError():
		return agent.OutcomeError
	}
	return agent.OutcomeOK
}
