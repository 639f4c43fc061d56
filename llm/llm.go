// Package llm defines the types that the agent and the model providers share.
package llm

import (
	"context"
	"encoding/json"
)

// A Model generates the assistant turns of a conversation.
//
// Callers use the tools' original names and schemas: a provider maps them to what its API accepts and maps the calls
// back. It also retries transient failures, so an error from Generate is final.
type Model interface {
	Info() Info
	// Generate returns the next assistant turn and passes its deltas to stream, which may be nil. An incomplete reply
	// is an error.
	Generate(ctx context.Context, req *Request, stream func(Delta)) (*Reply, error)
}

// Info describes a model.
type Info struct {
	Name    string // PROVIDER/NAME
	Context int    // context window in tokens; 0 if unknown
	// MaxTools is the maximum number of tools in a request; 0 for no limit.
	MaxTools int
	// Constrained reports that each step is one action held to a grammar. Such a model is offered fewer tools.
	Constrained bool
}

// A Request is the complete input for one turn.
type Request struct {
	System   string
	Messages []Message
	Tools    []Tool

	// ResponseSchema, if set, is a JSON Schema that constrains the text of the reply. It is sent without repairs and
	// in its own key order, and no reasoning or call is extracted from the text.
	ResponseSchema json.RawMessage `json:",omitempty"`
	// MaxOutputTokens limits the length of the reply; 0 selects the provider's default.
	MaxOutputTokens int `json:",omitempty"`
	// Temperature is a default: Options.Temperature overrides it, and it is omitted if the service rejects it.
	Temperature *float64 `json:",omitempty"`
}

// A Tool is a function that the model may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
	// ReadOnly reports that a call changes nothing.
	ReadOnly bool `json:"-"`
	// Unlisted keeps a callable tool out of a constrained model's system prompt, which then stays cacheable.
	// An earlier result has described the tool.
	Unlisted bool `json:"-"`
}

// Role identifies the author of a message.
type Role string

// The roles of a conversation.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one entry of a conversation. Its JSON form is part of saved conversations.
type Message struct {
	Role   Role    `json:"role"`
	Text   string  `json:"text,omitempty"`
	Images []Image `json:"images,omitempty"`

	// These fields are set in assistant messages.
	Reasoning string `json:"reasoning,omitempty"`
	Calls     []Call `json:"calls,omitempty"`
	Model     string `json:"model,omitempty"`
	// Native is provider-specific data, such as signed thinking, that is sent back only to Model.
	Native json.RawMessage `json:"native,omitempty"`

	// These fields are set in tool messages, each of which is the result of one call.
	CallID  string `json:"callId,omitempty"`
	Name    string `json:"name,omitempty"`
	IsError bool   `json:"isError,omitempty"`
	// NoRetry marks an error that the model must not work around, such as a denied or declined call.
	NoRetry bool `json:"noRetry,omitempty"`
}

// An Image is an image attachment from a user or a tool.
type Image struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

// A Call is a model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the model's raw output, which may be invalid JSON.
	Arguments string `json:"arguments"`
	// Truncated is set if the token limit may have truncated the call, which then must not run.
	Truncated bool `json:"cut,omitempty"`
}

// A Reply is one complete assistant turn.
type Reply struct {
	Message Message
	Stop    Stop
	Usage   Usage
}

// Stop is the reason that a turn ended.
type Stop string

// The stop reasons. A turn with calls also ends with StopEnd.
const (
	StopEnd     Stop = "end"
	StopLength  Stop = "length"
	StopRefusal Stop = "refusal"
)

// Usage counts the tokens of one request. Input includes Cached.
type Usage struct {
	Input  int `json:"input"`
	Cached int `json:"cached"`
	Output int `json:"output"`
}

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{Input: u.Input + v.Input, Cached: u.Cached + v.Cached, Output: u.Output + v.Output}
}

// A Delta is an increment of a streaming reply.
type Delta struct {
	Text      string
	Reasoning string
	// Retry, if set, is the reason that the request is retried. It invalidates earlier deltas.
	Retry string
}
