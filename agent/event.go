package agent

import (
	"encoding/json"
	"time"

	"github.com/patchbay-mcp/patchbay/llm"
)

// EventType identifies an event, and determines which of its fields are set.
type EventType string

// The events of the loop, each with the fields that it sets.
const (
	EventPrompt    EventType = "prompt"    // Message was appended to the conversation
	EventRequest   EventType = "request"   // a request is sent: Model, Bytes, Tools
	EventReasoning EventType = "reasoning" // a delta of the model's reasoning: Text
	EventText      EventType = "text"      // a delta of its reply: Text
	EventRetry     EventType = "retry"     // the step's deltas are discarded: the reason in Text
	EventReply     EventType = "reply"     // Model, DurationMS, Usage, and either Error or Message, Stop, Bytes
	EventCall      EventType = "call"      // a call starts: Server, Tool, Arguments
	EventResult    EventType = "result"    // it ended: those, Outcome, Message, Result, Definition, Bytes, DurationMS
	EventSummary   EventType = "summary"   // Message replaced all but the last Kept messages: Text, Model, Usage
	EventWarning   EventType = "warning"   // Text, and Server if it concerns one
)

// The events that a host adds around the loop's.
const (
	EventStart    EventType = "start"    // a task starts: Conversation, Model, and the user's instructions in Text
	EventApproval EventType = "approval" // the user was prompted: Server, Tool, Outcome, DurationMS
	EventProgress EventType = "progress" // from a running call: Progress, Total, Text
	EventQuestion EventType = "question" // the user answered an elicitation: Server, Arguments, Result, DurationMS
	EventSampling EventType = "sampling" // the model answered a server: those, Model and Usage; or Error
	EventLog      EventType = "log"      // a console line of Host.RunScript: Text, or Error for console.error
	EventDone     EventType = "done"     // the task ended: the answer in Text, Error, Usage, DurationMS
)

// An Event reports one occurrence in a task. `run --json` prints its JSON form, and saved conversations store it.
type Event struct {
	Type EventType `json:"type"`
	Time time.Time `json:"time"`
	// ID correlates the events of one step ("TASK.STEP") or one call ("TASK.STEP.N").
	ID   string `json:"id,omitempty"`
	Step int    `json:"step,omitempty"`
	// Parent is set in the events of a script's call. It is the ID of the call that runs the script.
	Parent string `json:"parent,omitempty"`

	Conversation string       `json:"conversation,omitempty"`
	Model        string       `json:"model,omitempty"`
	Text         string       `json:"text,omitempty"`
	Error        string       `json:"error,omitempty"`
	Message      *llm.Message `json:"message,omitempty"`
	Stop         llm.Stop     `json:"stop,omitempty"`
	Usage        *llm.Usage   `json:"usage,omitempty"`
	Tools        int          `json:"tools,omitempty"` // the number of tools in the request
	Kept         int          `json:"kept,omitempty"`

	// OfferedTools is set in EventDone. It has the tool names of each server that the task called.
	OfferedTools map[string][]string `json:"offeredTools,omitempty"`

	// Server and Tool identify the resolved tool. Server is empty if the call names no server's tool.
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Outcome   Outcome         `json:"outcome,omitempty"`
	// Result and Definition are the call's result and its tool as their server sent them.
	Result     json.RawMessage `json:"result,omitempty"`
	Definition json.RawMessage `json:"definition,omitempty"`
	// Private is set in a result that contains the user's private data.
	Private  bool    `json:"private,omitempty"`
	Progress float64 `json:"progress,omitempty"`
	Total    float64 `json:"total,omitempty"`

	Bytes      int     `json:"bytes,omitempty"` // of the content, before a provider encodes it
	DurationMS float64 `json:"ms,omitempty"`    // elapsed until Time
}

// Duration returns DurationMS as a time.Duration.
func (e Event) Duration() time.Duration {
	return time.Duration(e.DurationMS * float64(time.Millisecond))
}

// Outcome classifies the end of a call.
type Outcome string

// The outcomes of a call.
const (
	OutcomeOK         Outcome = "ok"
	OutcomeError      Outcome = "error"      // the tool, or its server, failed
	OutcomeInvalid    Outcome = "invalid"    // not run: unknown tool, or invalid or truncated arguments
	OutcomeDenied     Outcome = "denied"     // not run: a rule denies it
	OutcomeDeclined   Outcome = "declined"   // not run: the user declined it
	OutcomeUnapproved Outcome = "unapproved" // not run: no user was available to approve it
	OutcomeSkipped    Outcome = "skipped"    // not run: a dry run, or the task was cancelled first
	OutcomeUnknown    Outcome = "unknown"    // cancelled in flight: it may have taken effect
)
