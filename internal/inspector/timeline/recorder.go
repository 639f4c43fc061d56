package timeline

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/agent"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/llm"
)

// Values of Entry.Outcome besides those of agent.Outcome and the answers to an approval.
const (
	OutcomeWaiting   = "waiting"
	OutcomeCancelled = "cancelled"
	OutcomeRetried   = "retried"
)

// A Recorder records the events of one task, or of one user-initiated call.
type Recorder struct {
	timeline     *Timeline
	task         *record
	modelRequest *record // in flight, or nil
	calls        map[string]*record
}

// NewRecorder returns a Recorder that writes to t.
func (t *Timeline) NewRecorder() *Recorder {
	return &Recorder{timeline: t, calls: map[string]*record{}}
}

// RecordEvent records an agent event. It ignores approval events, which BeginApproval supersedes.
func (r *Recorder) RecordEvent(event agent.Event) {
	t := r.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	switch event.Type {
	case agent.EventStart:
		r.task = t.beginRecord(Entry{Kind: Task}, nil, "", event.Time)
	case agent.EventPrompt:
		if r.task != nil && r.task.Subject == "" { // a later prompt is the answer to an approval
			r.task.Subject, r.task.Request = t.summarize(event.Message.Text), event.Message
			t.addBodyBytes(r.task, len(event.Message.Text))
			t.markChanged(r.task)
		}
	case agent.EventRequest:
		r.modelRequest = t.beginRecord(Entry{Kind: Model, Peer: event.Model, SentBytes: event.Bytes}, r.task, "",
			event.Time)
	case agent.EventRetry:
		r.recordRetry(event)
	case agent.EventReply:
		if r.modelRequest != nil {
			r.modelRequest.Subject = t.summarize(summarizeReply(event))
		}
		r.finishRecord(r.modelRequest, event)
		r.modelRequest = nil
	case agent.EventCall:
		r.beginCall(event)
	case agent.EventResult:
		r.finishRecord(r.calls[event.ID], event)
		delete(r.calls, event.ID)
	case agent.EventSampling, agent.EventSummary:
		// These events are emitted only on completion.
		entry := Entry{Kind: Model, Peer: event.Model, Subject: string(event.Type), SentBytes: len(event.Arguments)}
		completed := t.beginRecord(entry, r.findParent(event.ID), "", event.Time.Add(-event.Duration()))
		t.setRequest(completed, event.Arguments)
		r.finishRecord(completed, event)
	case agent.EventDone:
		r.finishRecord(r.task, event)
	default:
	}
}

func (r *Recorder) findParent(callID string) *record { return cmp.Or(r.calls[callID], r.task) }

func (t *Timeline) setRequest(target *record, request json.RawMessage) {
	if request != nil {
		target.Request = request
		t.addBodyBytes(target, len(request))
	}
}

// recordRetry ends the model request in flight as failed, and begins another with the same body.
func (r *Recorder) recordRetry(event agent.Event) {
	t, failed := r.timeline, r.modelRequest
	if failed == nil {
		return
	}
	failed.Subject, failed.Outcome = t.summarize(event.Text), OutcomeRetried
	failed.Response = response{Error: event.Text}
	t.endRecord(failed, Failed, event.Time)
	entry := Entry{Kind: Model, Peer: failed.Peer, SentBytes: failed.SentBytes}
	r.modelRequest = t.beginRecord(entry, r.task, "", event.Time)
	r.modelRequest.Request = failed.Request
	t.addBodyBytes(r.modelRequest, failed.SentBytes)
}

func (r *Recorder) beginCall(event agent.Event) {
	t := r.timeline
	entry := Entry{
		Kind: Call, Peer: event.Server, Name: t.summarize(event.Tool),
		Subject: t.summarizeJSON(event.Arguments), SentBytes: len(event.Arguments),
	}
	call := t.beginRecord(entry, r.findParent(event.Parent), event.ID, event.Time)
	if event.Server != "" {
		params := rawjson.Object{}.Set("name", rawjson.Quote(event.Tool)).Set("arguments", event.Arguments).JSON()
		call.ReplayRequest = &ReplayRequest{event.Server, "tools/call", params}
		t.addBodyBytes(call, len(params))
	}
	t.setRequest(call, event.Arguments)
	r.calls[event.ID] = call
}

// BeginApproval adds a waiting approval under the call callID. The returned function records the user's answer.
func (r *Recorder) BeginApproval(callID, server, tool string, arguments json.RawMessage) func(answer string) {
	t := r.timeline
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := Entry{Kind: Approval, Peer: server, Subject: t.summarize(tool), Outcome: OutcomeWaiting}
	approval := t.beginRecord(entry, r.findParent(callID), "", time.Now())
	t.setRequest(approval, arguments)
	return func(answer string) {
		t.mu.Lock()
		defer t.mu.Unlock()
		approval.Outcome = answer
		t.endRecord(approval, getStatus(answer), time.Now())
		t.markChanged(approval)
	}
}

// A response is the response body of an entry that was created from an agent event.
type response struct {
	Outcome agent.Outcome   `json:"outcome,omitempty"`
	Error   string          `json:"error,omitempty"`
	Text    string          `json:"text,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Message *llm.Message    `json:"message,omitempty"` // for a call, the message sent to the model
	Stop    llm.Stop        `json:"stop,omitempty"`
}

func (r *Recorder) finishRecord(target *record, event agent.Event) {
	if target == nil {
		return
	}
	if event.Outcome != agent.OutcomeOK && event.Outcome != agent.OutcomeError {
		target.Outcome = string(event.Outcome)
	}
	if isCancellation(event.Error) {
		target.Outcome, event.Error = cmp.Or(target.Outcome, OutcomeCancelled), ""
	}
	status := getStatus(target.Outcome)
	if target.Outcome == "" && (event.Error != "" || event.Outcome == agent.OutcomeError) {
		status = Failed
	}
	target.Response = response{event.Outcome, event.Error, event.Text, event.Result, event.Message, event.Stop}
	target.ReceivedBytes, target.Tokens = event.Bytes, event.Usage
	r.timeline.addBodyBytes(target, event.Bytes+len(event.Text)+len(event.Error))
	r.timeline.endRecord(target, status, event.Time)
}

func isCancellation(errorText string) bool {
	return strings.HasSuffix(errorText, context.Canceled.Error())
}

func getStatus(outcome string) Status {
	switch agent.Outcome(outcome) {
	case agent.OutcomeInvalid, agent.OutcomeUnknown:
		return Failed
	case agent.OutcomeDeclined, agent.OutcomeDenied, agent.OutcomeSkipped, agent.OutcomeUnapproved, OutcomeCancelled:
		return Skipped
	default:
		return OK
	}
}

// summarizeReply returns the names of the tools that reply calls, or else its text or error.
func summarizeReply(reply agent.Event) string {
	switch {
	case isCancellation(reply.Error):
		return ""
	case reply.Message == nil:
		return reply.Error
	case len(reply.Message.Calls) == 0:
		return reply.Message.Text
	}
	words := []string{"→"}
	for _, call := range reply.Message.Calls {
		words = append(words, call.Name)
	}
	return strings.Join(words, " ")
}
