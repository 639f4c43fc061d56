package patchbay

import (
	"context"
	"encoding/json"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/hub"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/timing"
	"github.com/patchbay-mcp/patchbay/internal/toolset/script"
)

const samplingMethod = "sampling/createMessage"

// Callbacks connect a task to the user. Any of them may be nil.
type Callbacks struct {
	// Event receives the events serially. The task blocks until it returns.
	Event func(agent.Event)
	// Approve decides on a call that needs approval. If it is nil, such calls are rejected.
	// Approve, ApproveTurn and Ask are called serially, and must return when ctx is done.
	Approve func(ctx context.Context, approval Approval) (Consent, error)
	// ApproveTurn, if set together with Approve, decides on two or more calls of one turn at once. Its answer applies
	// to each of them. Like Approve, it may return an [Alternative] as its error.
	ApproveTurn func(ctx context.Context, approvals []Approval) (Consent, error)
	// Ask returns the result of a server's elicitation. If it is nil, elicitations are cancelled.
	Ask func(ctx context.Context, request hub.InputRequest) (json.RawMessage, error)
}

func (c Callbacks) reportEvent(event agent.Event) {
	if c.Event != nil {
		c.Event(event)
	}
}

// newHubCallbacks routes the approvals, input requests and progress of call to the user, the model and the events.
// scriptCall is nil unless a script makes the call.
func (t *task) newHubCallbacks(call agent.Event, scriptCall *script.Call) hub.Callbacks {
	baseEvent := agent.Event{ID: call.ID, Parent: call.Parent, Step: call.Step, Server: call.Server, Tool: call.Tool}
	return hub.Callbacks{
		Approve: func(ctx context.Context, approval hub.Approval) (bool, error) {
			if scriptCall != nil {
				return t.requestScriptApproval(ctx, baseEvent, approval, scriptCall)
			}
			consent, err := t.requestConsent(ctx, baseEvent, approval)
			return consent != No, err
		},
		Ask: func(ctx context.Context, request hub.InputRequest) (json.RawMessage, error) {
			if request.Method == samplingMethod {
				return t.handleSampling(ctx, baseEvent, request.Params)
			}
			return t.handleElicitation(ctx, baseEvent, request)
		},
		Progress: func(progress hub.Progress) {
			event := baseEvent
			event.Type, event.Text = agent.EventProgress, progress.Message
			event.Progress, event.Total = progress.Progress, progress.Total
			t.emit(event)
		},
	}
}

func (t *task) handleElicitation(
	ctx context.Context, event agent.Event, request hub.InputRequest,
) (json.RawMessage, error) {
	if t.callbacks.Ask == nil {
		message := rawjson.String(rawjson.Get(request.Params, "message"))
		warning := request.Server + " asked a question, and there is no user to answer it: " + message
		t.emit(agent.Event{Type: agent.EventWarning, Text: warning})
		return json.RawMessage(`{"action":"cancel"}`), nil
	}
	if err := t.acquirePromptLock(ctx); err != nil {
		return nil, err
	}
	defer t.releasePromptLock()
	start := time.Now()
	answer, err := t.callbacks.Ask(ctx, request)
	if err == nil && json.Valid(answer) {
		event.Type, event.Arguments, event.Result = agent.EventQuestion, request.Params, answer
		event.DurationMS = timing.MillisecondsSince(start)
		t.emit(event)
	}
	return answer, err
}

func (c *Conversation) acquirePromptLock(ctx context.Context) error {
	select {
	case c.promptLock <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if ctx.Err() != nil {
		c.releasePromptLock()
		return ctx.Err()
	}
	return nil
}

func (c *Conversation) releasePromptLock() { <-c.promptLock }
